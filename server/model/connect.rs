//! Turns a model's name and the settings into a connection.

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use reqwest::Url;

use super::{
    Model, Protocol,
    anthropic::{self, Anthropic},
    chat::Chat,
    claude_cli::{self, ClaudeCli},
    http::Endpoint,
    ollama::Window,
    price::Price,
    responses::Responses,
};
use crate::{programs::find_program, runtime::blocking, settings::Settings};

const MIN_CONTEXT: u32 = 2048;
const MAX_OUTPUT: u32 = 16_000;
const NAMES: &str = "anthropic/NAME, openai/NAME, ollama/NAME, compat/NAME or claude-cli";

#[derive(Clone, Copy, PartialEq)]
enum Provider {
    Anthropic,
    OpenAi,
    Ollama,
    Compat,
    ClaudeCli,
}

impl Provider {
    /// The provider and its own name for the model, which may hold further slashes.
    fn of(name: &str) -> Option<(Self, &str)> {
        let (prefix, model) = name.split_once('/').unwrap_or((name, ""));
        let provider = match prefix {
            "anthropic" => Self::Anthropic,
            "openai" => Self::OpenAi,
            "ollama" => Self::Ollama,
            "compat" => Self::Compat,
            "claude-cli" => Self::ClaudeCli,
            _ => return None,
        };
        (provider == Self::ClaudeCli || !model.is_empty()).then_some((provider, model))
    }

    fn context(self) -> u32 {
        match self {
            Self::Anthropic | Self::ClaudeCli => 200_000,
            Self::OpenAi => 128_000,
            Self::Ollama => 8192,
            Self::Compat => 32_768,
        }
    }

    /// A small model on a CPU may read for many minutes before its first token, and OpenAI's reason in silence.
    fn silent_seconds(self) -> f64 {
        match self {
            Self::Ollama => 1800.0,
            Self::OpenAi | Self::Compat => 600.0,
            Self::Anthropic | Self::ClaudeCli => 300.0,
        }
    }

    fn url(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("https://api.anthropic.com/v1"),
            Self::OpenAi => Some("https://api.openai.com/v1"),
            Self::Ollama => Some("http://127.0.0.1:11434/v1"),
            Self::Compat | Self::ClaudeCli => None,
        }
    }

    fn key_variable(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::OpenAi => Some("OPENAI_API_KEY"),
            _ => None,
        }
    }

    fn key_from_environment(self) -> Option<String> {
        let key = std::env::var(self.key_variable()?).ok()?;
        Some(key.trim().to_owned()).filter(|key| !key.is_empty())
    }

    fn price(self, model: &str, stated: Option<Price>) -> Option<Price> {
        match (self, stated) {
            (Self::Anthropic | Self::ClaudeCli, Some(price)) => Some(price.with_cache_share(0.1)),
            (_, Some(price)) => Some(price),
            (Self::Anthropic | Self::OpenAi, None) => Price::listed(model),
            (Self::Ollama, None) if !model.ends_with("cloud") => Some(Price::FREE),
            _ => None,
        }
    }
}

impl Model {
    /// Does no I/O. `name` may be a role's own model, which gets the address and key only if it shares the provider.
    pub fn connect(settings: &Settings, name: &str) -> Result<Self> {
        let name = name.trim();
        let (provider, model) = Provider::of(name).ok_or_else(|| anyhow!("{name:?} is not a model; write {NAMES}"))?;
        let blank = Settings::default();
        let shares_provider =
            chosen(settings).is_none_or(|main| Provider::of(main).is_some_and(|(other, _)| other == provider));
        let of_provider = if shares_provider { settings } else { &blank };
        let of_model = if chosen(settings).is_none_or(|main| main == name) { settings } else { &blank };

        let context = of_provider.parse::<u32>("MODEL_CONTEXT")?.unwrap_or(provider.context());
        ensure!(
            context >= MIN_CONTEXT,
            "WARRANT_MODEL_CONTEXT is too small; a stage needs at least {MIN_CONTEXT} tokens"
        );
        let seconds = settings.parse::<f64>("MODEL_TIMEOUT")?.unwrap_or(provider.silent_seconds());
        ensure!(seconds > 0.0, "WARRANT_MODEL_TIMEOUT must be a number of seconds above zero");
        let silence = Duration::from_secs_f64(seconds.min(1e7));
        let is_chat = matches!(provider, Provider::Ollama | Provider::Compat);
        let sees_images = of_model.parse::<bool>("MODEL_IMAGES")?.unwrap_or(!is_chat);
        let native_tools = of_model.parse::<bool>("MODEL_TOOLS")?.unwrap_or(true);
        let price = provider.price(model, of_model.parse::<Price>("MODEL_PRICE")?);

        let server = || endpoint(provider, of_provider, silence);
        let protocol: Arc<dyn Protocol> = match provider {
            Provider::Anthropic => Arc::new(Anthropic { endpoint: server()?, model: model.into() }),
            Provider::OpenAi => Arc::new(Responses { endpoint: server()?, model: model.into() }),
            Provider::Ollama => Arc::new(Chat::new(server()?, model, Some(Window::new(context)), native_tools)),
            Provider::Compat => Arc::new(Chat::new(server()?, model, None, native_tools)),
            Provider::ClaudeCli => Arc::new(ClaudeCli { model: model.into(), silence }),
        };
        Ok(Self { name: name.into(), context, max_output: output_limit(context), sees_images, price, protocol })
    }

    pub fn scripted(protocol: Arc<dyn Protocol>) -> Self {
        let name = crate::study::record::REPLAY.into();
        Self { name, context: 200_000, max_output: MAX_OUTPUT, sees_images: false, price: Some(Price::FREE), protocol }
    }

    /// With half the window, for a server that turns out to have less than was assumed.
    pub fn narrowed(self) -> Option<Self> {
        let context = (self.context / 2).max(MIN_CONTEXT);
        (context < self.context).then(|| Self { context, max_output: output_limit(context), ..self })
    }
}

fn output_limit(context: u32) -> u32 {
    (context / 4).min(MAX_OUTPUT)
}

fn endpoint(provider: Provider, settings: &Settings, silence: Duration) -> Result<Endpoint> {
    let own_url = settings.get("MODEL_URL");
    let Some(url) = own_url.or(provider.url()) else {
        bail!("a compat model needs its server's address; set WARRANT_MODEL_URL, such as http://127.0.0.1:8080/v1");
    };
    // The text is not quoted, because it may hold a password.
    let Some(mut base) = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else {
        bail!("WARRANT_MODEL_URL is not an http:// or https:// address; write it like http://127.0.0.1:8080/v1");
    };
    let path = base.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    let lacks_version = path.is_empty() || (provider == Provider::Anthropic && !path.ends_with("/v1"));
    base.set_path(&if lacks_version { format!("{path}/v1") } else { path });

    let (key, key_name) = match (settings.get("MODEL_KEY"), provider.key_variable()) {
        (None, Some(variable)) => (provider.key_from_environment(), variable),
        (key, _) => (key.map(str::to_owned), "WARRANT_MODEL_KEY"),
    };
    if key.is_none() && own_url.is_none() && provider.key_variable().is_some() {
        bail!("this model needs a key; set {key_name} or WARRANT_MODEL_KEY");
    }
    let is_sendable = key.as_ref().is_none_or(|key| key.bytes().all(|byte| byte.is_ascii_graphic()));
    ensure!(is_sendable, "{key_name} holds a space or a character that no key has; copy it again");
    let anthropic_version = (provider == Provider::Anthropic).then_some(anthropic::VERSION);
    Ok(Endpoint { base, key, key_name, anthropic_version, silence })
}

pub fn chosen(settings: &Settings) -> Option<&str> {
    settings.get("MODEL").filter(|name| !name.eq_ignore_ascii_case("none"))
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
