//! How one model is reached and what it costs, as the Lab's form has it and as it is saved.

use std::{collections::BTreeMap, io::Write, path::Path};

use anyhow::{Context, Result};
use reqwest::Url;

use super::{Settings, config_folder, read_table};
use crate::text::named_enum;

/// The Lab's own model.
const MAIN_FILE: &str = "model.toml";
/// Every other model that has been connected, by name.
const OTHERS_FILE: &str = "other-models.toml";
/// Stands in a shown address for a part that may be a secret.
const HIDDEN: &str = "hidden";

named_enum!(Field {
    Model = "model",
    Url = "url",
    Key = "key",
    Headers = "headers",
    Context = "context",
    Output = "output",
    Price = "price",
});

impl Field {
    pub fn setting(self) -> &'static str {
        match self {
            Self::Model => "MODEL",
            Self::Url => "MODEL_URL",
            Self::Key => "MODEL_KEY",
            Self::Headers => "MODEL_HEADERS",
            Self::Context => "MODEL_CONTEXT",
            Self::Output => "MODEL_OUTPUT",
            Self::Price => "MODEL_PRICE",
        }
    }

    /// As the Lab's form names it.
    pub fn label(self) -> &'static str {
        match self {
            Self::Model => "Model",
            Self::Url => "Base URL",
            Self::Key => "Key",
            Self::Headers => "Further headers",
            Self::Context => "Context window",
            Self::Output => "Longest reply",
            Self::Price => "Price",
        }
    }
}

/// There is no `Debug`, because keys are in here.
#[derive(Clone, Default, PartialEq)]
pub struct Connection(BTreeMap<Field, String>);

pub fn provider_of(model: &str) -> &str {
    model.split('/').next().unwrap_or_default()
}

impl Connection {
    pub fn from_fields<'a>(value_of: impl Fn(Field) -> Option<&'a str>) -> Self {
        let mut connection = Self::default();
        for field in Field::ALL {
            connection.set(*field, value_of(*field));
        }
        connection
    }

    pub fn get(&self, field: Field) -> Option<&str> {
        self.0.get(&field).map(String::as_str)
    }

    pub fn model(&self) -> &str {
        self.get(Field::Model).unwrap_or_default()
    }

    fn set(&mut self, field: Field, value: Option<&str>) {
        match value.map(str::trim).filter(|value| !value.is_empty()) {
            Some(value) => self.0.insert(field, value.to_owned()),
            None => self.0.remove(&field),
        };
    }

    fn url(&self) -> Option<Url> {
        Url::parse(self.get(Field::Url)?).ok()
    }

    /// The address without its password, or the value of any parameter but Azure's version.
    pub fn shown_url(&self) -> Option<String> {
        let mut url = self.url()?;
        if url.username().is_empty() && url.password().is_none() && url.query().is_none() {
            return self.get(Field::Url).map(str::to_owned);
        }
        if !url.username().is_empty() || url.password().is_some() {
            url.set_username(HIDDEN).ok()?;
            url.set_password(None).ok()?;
        }
        let shown = |name: &str, value: &str| if name == "api-version" { value } else { HIDDEN }.to_owned();
        map_query(&mut url, shown);
        Some(url.into())
    }

    /// What a form means, given the connection that it showed. Secrets are never shown, so an empty or hidden one
    /// is kept, but only for the same server. Whatever was shown for another provider is dropped.
    pub fn completed_from(mut self, shown: &Self) -> Self {
        // A key that was given with no model and no address belongs to whichever is connected first.
        if shown.model().is_empty() && shown.get(Field::Url).is_none() && self.get(Field::Key).is_none() {
            self.set(Field::Key, shown.get(Field::Key));
        }
        let is_same_provider = provider_of(self.model()) == provider_of(shown.model());
        // Whoever types a key beside an address means that key for that address.
        if !is_same_provider && self.get(Field::Key).is_none() && self.get(Field::Url) == shown.shown_url().as_deref() {
            self.set(Field::Url, None);
        }
        for field in [Field::Context, Field::Output, Field::Price] {
            if !is_same_provider && self.get(field) == shown.get(field) {
                self.set(field, None);
            }
        }
        let origin = |connection: &Self| connection.url().map(|url| url.origin());
        if !is_same_provider || origin(&self) != origin(shown) {
            return self;
        }
        for field in [Field::Key, Field::Headers] {
            if self.get(field).is_none() {
                self.set(field, shown.get(field));
            }
        }
        if self.get(Field::Headers).is_some_and(|headers| headers.eq_ignore_ascii_case("none")) {
            self.set(Field::Headers, None);
        }
        if let Some(url) = self.url().zip(shown.url()).and_then(|(typed, known)| with_hidden_parts(typed, &known)) {
            self.set(Field::Url, Some(url.as_str()));
        }
        self
    }

    fn from_table(table: &toml::Table) -> Self {
        let plain = |value: &toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let values: BTreeMap<String, String> =
            table.iter().map(|(name, value)| (name.to_uppercase(), plain(value))).collect();
        Self::from_fields(|field| values.get(field.setting()).map(String::as_str))
    }

    fn to_table(&self) -> toml::Table {
        self.0.iter().map(|(field, value)| (field.setting().to_lowercase(), value.as_str().into())).collect()
    }
}

fn map_query(url: &mut Url, value_for: impl Fn(&str, &str) -> String) {
    let pairs: Vec<(String, String)> =
        url.query_pairs().map(|(name, value)| (name.to_string(), value_for(&name, &value))).collect();
    if !pairs.is_empty() {
        url.query_pairs_mut().clear().extend_pairs(pairs);
    }
}

/// None if nothing in the typed address is hidden.
fn with_hidden_parts(mut typed: Url, known: &Url) -> Option<Url> {
    if typed.username() != HIDDEN && typed.query_pairs().all(|(_, value)| value != HIDDEN) {
        return None;
    }
    if typed.username() == HIDDEN {
        typed.set_username(known.username()).ok()?;
        typed.set_password(known.password()).ok()?;
    }
    map_query(&mut typed, |name, value| {
        let earlier = known.query_pairs().find(|(other, _)| other == name && value == HIDDEN);
        earlier.map_or(value.to_owned(), |(_, earlier)| earlier.into_owned())
    });
    Some(typed)
}

impl Settings {
    /// Fills in the saved connection, unless the environment or `warrant.toml` names another model or an address.
    pub(super) fn add_saved_connections(&mut self) -> Result<()> {
        self.overriding = Field::ALL.iter().copied().filter(|field| self.get(field.setting()).is_some()).collect();
        for table in read_table(&config_folder().join(OTHERS_FILE))?.values().filter_map(toml::Value::as_table) {
            let other = Connection::from_table(table);
            self.others.insert(other.model().to_owned(), other);
        }
        let saved = Connection::from_table(&read_table(&config_folder().join(MAIN_FILE))?);
        let chosen = self.get("MODEL").unwrap_or(saved.model()).to_owned();
        if !saved.model().is_empty() {
            self.others.insert(saved.model().to_owned(), saved);
        }
        // A saved key or price belongs to the saved address, and a key given with a model belongs to no saved address.
        let brings_own =
            self.get("MODEL_URL").is_some() || (self.get("MODEL").is_some() && self.get("MODEL_KEY").is_some());
        if let Some(saved) = self.others.get(&chosen).filter(|_| !brings_own).cloned() {
            for (field, value) in saved.0 {
                if field == Field::Key || self.get(field.setting()).is_none() {
                    self.set(field.setting(), value);
                }
            }
        }
        Ok(())
    }

    /// The fields that the environment or `warrant.toml` sets, and that so apply at every start.
    pub fn overriding(&self) -> &[Field] {
        &self.overriding
    }

    pub fn main_connection(&self) -> Connection {
        Connection::from_fields(|field| self.get(field.setting()))
    }

    /// A model's own connection, else what it shares with the Lab's model of the same provider. It never shares a price.
    pub fn connection_of(&self, model: &str) -> Connection {
        let main = self.main_connection();
        let has_main = !matches!(main.model().to_lowercase().as_str(), "" | "none");
        let mut connection = match self.others.get(model) {
            _ if main.model() == model => main,
            Some(own) => own.clone(),
            None if !has_main => main,
            None if provider_of(main.model()) == provider_of(model) => {
                Connection::from_fields(|field| main.get(field).filter(|_| field != Field::Price))
            }
            None => Connection::default(),
        };
        connection.set(Field::Model, Some(model));
        let mut prices =
            self.get("MODEL_PRICES").unwrap_or_default().split(';').filter_map(|entry| entry.rsplit_once('='));
        if let Some((_, price)) = prices.find(|(name, _)| name.trim() == model) {
            connection.set(Field::Price, Some(price));
        }
        connection
    }

    /// The models, other than the Lab's, that have a connection of their own.
    pub fn other_models(&self) -> impl Iterator<Item = &String> {
        self.others.keys().filter(|name| self.get("MODEL") != Some(name) && *name != "none")
    }

    /// These settings with one more connection. With `is_main`, its model becomes the Lab's.
    pub fn with_connection(&self, connection: &Connection, is_main: bool) -> Self {
        let mut changed = self.clone();
        changed.others.insert(connection.model().to_owned(), connection.clone());
        if is_main || self.get("MODEL") == Some(connection.model()) {
            for field in Field::ALL {
                changed.set(field.setting(), connection.get(*field).unwrap_or_default());
            }
        }
        changed
    }

    pub fn without_connection(&self, model: &str) -> Self {
        let mut changed = self.clone();
        changed.others.remove(model);
        changed
    }

    /// Keeps the connections for later starts, in files that only their owner can read. Blocks.
    pub fn save_connections(&self, with_main: bool) -> Result<()> {
        let folder = config_folder();
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        if with_main {
            save(&folder.join(MAIN_FILE), &self.main_connection().to_table())?;
        }
        let others = self.others.iter().map(|(name, other)| (name.clone(), other.to_table().into()));
        save(&folder.join(OTHERS_FILE), &others.collect())
    }
}

fn save(path: &Path, table: &toml::Table) -> Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(config_folder())?;
    file.write_all(table.to_string().as_bytes())?;
    file.persist(path)?;
    Ok(())
}
