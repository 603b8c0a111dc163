//! Turns a model's name and the settings into a connection.

use std::{fmt::Display, net::IpAddr, str::FromStr, sync::Arc, time::Duration};

use reqwest::{
    Url,
    header::{HeaderMap, HeaderName, HeaderValue},
};

use super::{
    Failure, Limit, MIN_CONTEXT, Model, Pricing, Protocol, Trouble,
    anthropic::{self, Anthropic},
    chat::Chat,
    claude_cli::{self, ClaudeCli},
    http::{Endpoint, is_loopback},
    ollama::Window,
    price::Price,
    provider::Provider,
    responses::Responses,
};
use crate::{
    programs::find_program,
    runtime::blocking,
    settings::{Connection, Field, Settings},
    study::record::{REPLAY, Role, check_effort},
    text::clip,
};

const MIN_OUTPUT: u32 = 256;
const MAX_HEADERS: usize = 32;
const NAMES: &str = "anthropic/NAME, openai/NAME, ollama/NAME, compat/NAME or claude-cli";

fn invalid(field: Field, message: impl Into<String>) -> Failure {
    Failure::new(Trouble::Rejected, message).blaming(field)
}

fn parse<T: FromStr<Err: Display>>(connection: &Connection, field: Field) -> Result<Option<T>, Failure> {
    let Some(text) = connection.get(field) else { return Ok(None) };
    let refusal =
        |error| invalid(field, format!("WARRANT_{} cannot be {:?}: {error}", field.setting(), clip(text, 60)));
    text.parse().map(Some).map_err(refusal)
}

fn limit(connection: &Connection, field: Field, least: u32, assumed: u32) -> Result<Limit, Failure> {
    match parse::<u32>(connection, field)? {
        Some(tokens) if tokens < least => Err(invalid(
            field,
            format!("WARRANT_{} is too small; a stage needs at least {least} tokens", field.setting()),
        )),
        set => Ok(Limit { tokens: set.unwrap_or(assumed), is_set: set.is_some() }),
    }
}

/// The settings that have no field in the Lab's form.
struct Habits {
    silence: Duration,
    sees_images: Option<bool>,
    native_tools: bool,
}

impl Habits {
    fn of(settings: &Settings, name: &str, provider: Provider) -> anyhow::Result<Self> {
        let seconds = settings.parse::<f64>("MODEL_TIMEOUT")?.unwrap_or(provider.silent_seconds());
        anyhow::ensure!(seconds > 0.0, "WARRANT_MODEL_TIMEOUT must be a number of seconds above zero");
        if let Some(Err(why)) = settings.get("MODEL_EFFORT").map(|effort| check_effort(&effort.to_lowercase())) {
            anyhow::bail!("WARRANT_MODEL_EFFORT: {why}");
        }
        let is_main = chosen(settings).is_none_or(|main| main == name);
        Ok(Self {
            silence: Duration::from_secs_f64(seconds.min(1e7)),
            sees_images: settings.parse::<bool>("MODEL_IMAGES")?.filter(|_| is_main),
            native_tools: settings.parse::<bool>("MODEL_TOOLS")?.filter(|_| is_main).unwrap_or(true),
        })
    }
}

impl Model {
    /// Does no I/O.
    pub fn connect(settings: &Settings, name: &str) -> Result<Self, Failure> {
        let name = name.trim();
        let unknown = || invalid(Field::Model, format!("{:?} is not a model; write {NAMES}", clip(name, 100)));
        let (provider, model) = Provider::of(name).ok_or_else(unknown)?;
        let connection = settings.connection_of(name);
        let habits =
            Habits::of(settings, name, provider).map_err(|error| Failure::new(Trouble::Rejected, error.to_string()))?;
        let context = limit(&connection, Field::Context, MIN_CONTEXT, provider.context())?;
        let server = || endpoint(provider, &connection, habits.silence);
        let protocol: Arc<dyn Protocol> = match provider {
            Provider::Anthropic => Arc::new(Anthropic { endpoint: server()?, model: model.into() }),
            Provider::OpenAi => Arc::new(Responses { endpoint: server()?, model: model.into() }),
            Provider::Ollama => {
                Arc::new(Chat::new(server()?, model, Some(Window::new(context.tokens)), habits.native_tools))
            }
            Provider::Compat => Arc::new(Chat::new(server()?, model, None, habits.native_tools)),
            Provider::ClaudeCli => Arc::new(ClaudeCli { model: model.into(), silence: habits.silence }),
        };
        let main = settings.main_connection();
        let neighbour =
            parse(&main, Field::Price).ok().flatten().filter(|_| main.get(Field::Url) == connection.get(Field::Url));
        let is_hosted =
            connection.get(Field::Url).and_then(|url| Url::parse(url).ok()).is_some_and(|url| is_hosted(&url));
        Ok(Self {
            name: name.into(),
            pricing: provider.pricing(model, parse(&connection, Field::Price)?, is_hosted, neighbour),
            least_effort: if provider.speaks_chat() { "none" } else { "low" },
            context,
            output: limit(&connection, Field::Output, MIN_OUTPUT, provider.output(model))?,
            images_setting: habits.sees_images,
            usually_sees_images: !provider.speaks_chat(),
            protocol,
            learned: Arc::default(),
        })
    }

    /// The example study's model, whose replies come from `protocol` and cost nothing.
    pub fn scripted(protocol: Arc<dyn Protocol>) -> Self {
        Self {
            name: REPLAY.into(),
            pricing: Pricing::Listed(Price::FREE),
            least_effort: "low",
            context: Limit { tokens: 200_000, is_set: true },
            output: Limit { tokens: 16_000, is_set: true },
            images_setting: None,
            usually_sees_images: false,
            protocol,
            learned: Arc::default(),
        }
    }
}

/// Whether the address lies outside this machine and its private network.
fn is_hosted(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let is_private = match host.parse() {
        // 100.64.0.0/10 is where VPNs put their peers.
        Ok(IpAddr::V4(address)) => address.is_private() || matches!(address.octets(), [100, 64..=127, ..]),
        Ok(IpAddr::V6(address)) => address.is_unique_local(),
        Err(_) => {
            !host.contains('.') || [".local", ".lan", ".internal", ".home.arpa"].iter().any(|zone| host.ends_with(zone))
        }
    };
    !is_private && !is_loopback(url)
}

fn endpoint(provider: Provider, connection: &Connection, silence: Duration) -> Result<Endpoint, Failure> {
    let own_url = connection.get(Field::Url);
    let Some(url) = own_url.or(provider.url()) else {
        let message =
            "a compat model needs its server's address; set WARRANT_MODEL_URL, such as http://127.0.0.1:8080/v1";
        return Err(invalid(Field::Url, message));
    };
    // The text is not quoted, because it may hold a password.
    let Some(mut base) = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        let message = "WARRANT_MODEL_URL is not an http:// or https:// address; write it like http://127.0.0.1:8080/v1";
        return Err(invalid(Field::Url, message));
    };
    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    let lacks_version = path.is_empty() || (provider == Provider::Anthropic && !path.ends_with("/v1"));
    base.set_path(&if lacks_version { format!("{path}/v1") } else { path });

    let (key, key_name) = match (connection.get(Field::Key), provider.key_variable()) {
        (None, Some(variable)) => (provider.key_from_environment(), variable),
        (key, _) => (key.map(str::to_owned), "WARRANT_MODEL_KEY"),
    };
    if key.is_none() && own_url.is_none() && provider.key_variable().is_some() {
        return Err(invalid(Field::Key, format!("this model needs a key; set {key_name} or WARRANT_MODEL_KEY")));
    }
    if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
        return Err(invalid(
            Field::Key,
            format!("{key_name} holds a space or a character that no key has; copy it again"),
        ));
    }
    let anthropic_version = (provider == Provider::Anthropic).then_some(anthropic::VERSION);
    let headers = headers(connection.get(Field::Headers).unwrap_or_default())?;
    Ok(Endpoint { base, key, key_name, headers, anthropic_version, silence })
}

/// From `Name: value; Name: value`. The text is never quoted, because it is as secret as a key.
pub(super) fn headers(text: &str) -> Result<HeaderMap, Failure> {
    let advice =
        format!("WARRANT_MODEL_HEADERS must read `Name: value; Name: value`, with at most {MAX_HEADERS} headers");
    let malformed = || invalid(Field::Headers, &advice);
    let mut headers = HeaderMap::new();
    for entry in text.split([';', '\n']).map(str::trim).filter(|entry| !entry.is_empty()) {
        let (name, value) =
            entry.split_once(':').filter(|(_, value)| !value.trim().is_empty()).ok_or_else(malformed)?;
        let mut value = HeaderValue::from_str(value.trim()).map_err(|_| malformed())?;
        value.set_sensitive(true);
        headers.insert(HeaderName::from_str(name.trim()).map_err(|_| malformed())?, value);
        if headers.len() > MAX_HEADERS {
            return Err(malformed());
        }
    }
    Ok(headers)
}

pub fn chosen(settings: &Settings) -> Option<&str> {
    settings.get("MODEL").filter(|name| !name.eq_ignore_ascii_case("none"))
}

/// The Lab's model for one role, if it has one.
pub fn chosen_for(settings: &Settings, role: Role) -> Option<&str> {
    settings.get(&format!("MODEL_FOR_{}", role.name().to_uppercase().replace('-', "_")))
}

/// Models worth offering, judged from keys and installed programs. Nothing is contacted.
pub async fn detect(settings: &Settings) -> Vec<String> {
    let (claude, ollama) = blocking(|| (find_program(claude_cli::PROGRAM), find_program("ollama"))).await;
    let offers = [
        ("anthropic/claude-sonnet-5-5", Provider::Anthropic.key_from_environment().is_some()),
        ("openai/gpt-5.4", Provider::OpenAi.key_from_environment().is_some()),
        ("claude-cli", claude.is_some()),
        ("ollama/qwen3:8b", ollama.is_some()),
    ];
    let others = offers.into_iter().filter(|(name, found)| *found && chosen(settings) != Some(*name));
    others.map(|(name, _)| name.to_owned()).collect()
}
