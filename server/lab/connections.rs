//! Connecting models from the Lab, and which models are in use.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::{Duration, Instant},
};

use super::Lab;
use crate::{
    model::{self, Failure, Model},
    runtime::{blocking, lock},
    settings::{Connection, Settings},
    study::{
        record::{REPLAY, Role},
        state::State,
    },
};

impl Lab {
    /// The models that would work on the project, each once.
    pub fn models_of(&self, state: &State) -> Vec<Model> {
        let models = Role::ALL.iter().filter_map(|role| self.0.shared.services.model(state, Some(*role)).ok());
        let by_name: BTreeMap<String, Model> = models.map(|model| (model.name.clone(), model)).collect();
        by_name.into_values().collect()
    }

    pub fn model_named(&self, name: &str) -> anyhow::Result<Model> {
        self.0.shared.services.model_named(name)
    }

    /// The names of the models, other than the Lab's own, that are connected or that a setting or a project names.
    pub async fn other_models(&self) -> BTreeSet<String> {
        let settings = self.settings();
        let mut names: BTreeSet<String> = settings.other_models().cloned().collect();
        names.extend(Role::ALL.iter().filter_map(|role| model::chosen_for(&settings, *role)).map(str::to_owned));
        for project in self.list().await.into_iter().filter_map(|(_, opened)| opened.ok()) {
            names.extend(project.state().options.model_names().cloned());
        }
        names.retain(|name| name != REPLAY && Some(name.as_str()) != model::chosen(&settings));
        names
    }

    /// Tries the connection with one tiny call, and keeps it only if that works. `shown` is the model whose
    /// connection the form showed. With `is_main` it becomes the Lab's model.
    pub async fn connect_model(&self, typed: Connection, shown: &str, is_main: bool) -> Result<(), Failure> {
        let known = self.settings();
        let connection = typed.completed_from(&known.connection_of(shown));
        let (name, settings) = (connection.model(), known.with_connection(&connection, is_main));
        let mut outcome = None;
        if !is_main || model::chosen(&settings).is_some() {
            let probed = Model::connect(&settings, name)?.probe().await?;
            outcome = Some((Instant::now(), format!("{name} is connected. {probed}")));
        }
        let changes_main = is_main || model::chosen(&settings) == Some(name);
        self.keep_connections(settings, changes_main).await;
        *lock(&self.0.last_connected) = outcome;
        Ok(())
    }

    pub async fn forget_model(&self, name: &str) {
        self.keep_connections(self.settings().without_connection(name), false).await;
    }

    async fn keep_connections(&self, settings: Settings, with_main: bool) {
        let saved = settings.clone();
        if let Err(error) = blocking(move || saved.save_connections(with_main)).await {
            tracing::warn!("the model is connected until the Lab stops, but could not be saved: {error:#}");
        }
        self.0.shared.services.reconnect(settings);
        self.check_again().await;
    }

    /// What the test call showed, if a model was connected a moment ago.
    pub fn just_connected(&self) -> Option<String> {
        let last = lock(&self.0.last_connected).clone();
        last.filter(|(at, _)| at.elapsed() < Duration::from_secs(60)).map(|(_, outcome)| outcome)
    }
}
