//! Downloads a paper. Its address comes from outside, so it must not lead into the user's own network.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Mutex,
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Response, Url, redirect::Policy};
use tempfile::NamedTempFile;
use tokio::{io::AsyncWriteExt, time::Instant};

use super::client::{Provider, USER_AGENT};
use crate::{
    library::{MAX_FILE_BYTES, pdf},
    runtime::{blocking, lock},
    settings::Settings,
    text::pattern,
};

const MAX_REDIRECTS: usize = 8;
const SILENCE: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_secs(120);
const INTERVAL: Duration = Duration::from_secs(1);
const ARXIV_INTERVAL: Duration = Duration::from_secs(3);
const ARXIV: &str = "arxiv.org";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Pdf,
    Html,
    Xml,
}

impl Format {
    pub fn extension(self) -> &'static str {
        match self {
            Self::Pdf => "pdf",
            Self::Html => "html",
            Self::Xml => "xml",
        }
    }

    fn accept(self) -> &'static str {
        match self {
            Self::Pdf => "application/pdf, */*;q=0.5",
            Self::Html => "text/html, */*;q=0.5",
            Self::Xml => "application/xml, */*;q=0.5",
        }
    }

    /// Judges by the first bytes, because servers label files carelessly.
    fn fits(self, head: &[u8]) -> bool {
        let text = String::from_utf8_lossy(head).to_lowercase();
        let text = text.trim_start_matches('\u{feff}').trim_start();
        match self {
            Self::Pdf => pdf::has_header(head),
            Self::Html => text.starts_with('<'),
            Self::Xml => {
                let opening = pattern!(r"^<(\?|(!doctype\s+)?(article|pmc-articleset)\b)");
                opening.is_match(text) && !text.contains("<html")
            }
        }
    }

    fn mismatch(self) -> &'static str {
        match self {
            Self::Pdf => "a web page or another file, not a PDF",
            Self::Html => "another file, not a web page",
            Self::Xml => "a web page or another file, not an article in XML",
        }
    }
}

pub struct Downloader {
    /// The hosts that the user configured, each as `host` or `host:port`.
    trusted: Vec<String>,
    arxiv_mirror: Option<Url>,
    /// When each host may be asked next.
    turns: Mutex<HashMap<String, Instant>>,
}

impl Downloader {
    pub fn new(settings: &Settings) -> Self {
        let url_of = |provider: &Provider| Url::parse(settings.get(&provider.setting("URL"))?).ok();
        let urls = Provider::ALL.iter().filter_map(url_of);
        let providers = urls.filter_map(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
        let listed =
            settings.get("DOWNLOAD_HOSTS").unwrap_or_default().split(',').map(|host| host.trim().to_lowercase());
        let trusted = providers.chain(listed).filter(|host| !host.is_empty()).collect();
        Self { trusted, arxiv_mirror: url_of(&Provider::Arxiv), turns: Mutex::default() }
    }

    pub async fn fetch(&self, url: &str, format: Format) -> Result<NamedTempFile> {
        let late = |_| anyhow!("the download took over {} seconds", TIMEOUT.as_secs());
        tokio::time::timeout(TIMEOUT, self.follow(url, format)).await.map_err(late)?
    }

    async fn follow(&self, url: &str, format: Format) -> Result<NamedTempFile> {
        let mut url = Url::parse(url).map_err(|_| anyhow!("the link is not a web address"))?;
        for _ in 0..=MAX_REDIRECTS {
            url = self.mirrored(url);
            let configured = self.is_configured(&url);
            let turn = self.take_turn(&url, configured);
            tokio::time::sleep_until(turn).await;
            let response = request(&url, configured, format).await?;
            let (status, host) = (response.status(), url.host_str().unwrap_or_default().to_owned());
            if status.is_success() {
                return save(response, &host, format).await;
            }
            let location = response.headers().get("location").filter(|_| status.is_redirection());
            let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
            url = next.with_context(|| format!("{host} answered {status}"))?;
        }
        bail!("the link redirects more than {MAX_REDIRECTS} times")
    }

    /// An address on arXiv moves to the user's mirror, whoever gave it.
    fn mirrored(&self, url: Url) -> Url {
        let Some(mirror) = &self.arxiv_mirror else { return url };
        if !is_arxiv(&url) || url.origin() == mirror.origin() {
            return url;
        }
        let mut moved = mirror.clone();
        moved.set_path(&format!("{}{}", mirror.path().trim_end_matches('/'), url.path()));
        moved.set_query(url.query());
        moved
    }

    fn is_configured(&self, url: &Url) -> bool {
        let (Some(host), Some(port)) = (url.host_str(), url.port_or_known_default()) else { return false };
        self.trusted.iter().any(|entry| entry == host || *entry == format!("{host}:{port}"))
    }

    /// Reserves the next free moment at the address's host. arXiv's limit holds for all of its hosts together.
    fn take_turn(&self, url: &Url, configured: bool) -> Instant {
        let now = Instant::now();
        let (host, interval) = if is_arxiv(url) {
            (ARXIV, ARXIV_INTERVAL)
        } else if configured {
            return now;
        } else {
            (url.host_str().unwrap_or_default(), INTERVAL)
        };
        let mut turns = lock(&self.turns);
        turns.retain(|_, next| *next > now);
        let next = turns.entry(host.to_owned()).or_insert(now);
        let turn = *next;
        *next = turn + interval;
        turn
    }
}

pub fn is_on_arxiv(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| is_arxiv(&url))
}

fn is_arxiv(url: &Url) -> bool {
    url.host_str().is_some_and(|host| host == ARXIV || host.ends_with(".arxiv.org"))
}

/// Connects only to the addresses that were checked: a second look-up, or a proxy's, could give others.
async fn request(url: &Url, configured: bool, format: Format) -> Result<Response> {
    let (Some(host), Some(port), "http" | "https") = (url.host_str(), url.port_or_known_default(), url.scheme()) else {
        bail!("only http and https links are downloaded");
    };
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
    let addresses: Vec<SocketAddr> = found.map_err(|_| anyhow!("{host} cannot be found; check the network"))?.collect();
    if !configured && !addresses.iter().all(|address| is_public(address.ip())) {
        bail!("{host} is not a public address; add it to WARRANT_DOWNLOAD_HOSTS if you trust it");
    }
    let builder = reqwest::Client::builder().user_agent(USER_AGENT).redirect(Policy::none()).no_proxy();
    let builder = builder.resolve_to_addrs(host, &addresses).connect_timeout(SILENCE).read_timeout(SILENCE);
    let client =
        blocking(move || builder.build()).await.context("cannot set up TLS; install the system's certificates")?;
    let sent = client.get(url.clone()).header("accept", format.accept()).send().await;
    sent.map_err(|_| anyhow!("{host} cannot be reached; check the network"))
}

async fn save(mut response: Response, host: &str, format: Format) -> Result<NamedTempFile> {
    let too_large = || anyhow!("the file at {host} is over {} MB", MAX_FILE_BYTES >> 20);
    if response.content_length().is_some_and(|length| length > MAX_FILE_BYTES) {
        return Err(too_large());
    }
    let suffix = format!(".{}", format.extension());
    let file = blocking(move || tempfile::Builder::new().suffix(&suffix).tempfile()).await?;
    let mut writer = tokio::fs::File::from_std(file.as_file().try_clone()?);
    let (mut head, mut size) = (Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|_| anyhow!("the download from {host} broke off"))? {
        size += chunk.len() as u64;
        if size > MAX_FILE_BYTES {
            return Err(too_large());
        }
        head.extend(chunk.iter().copied().take(1024 - head.len()));
        if head.len() == 1024 && !format.fits(&head) {
            break;
        }
        writer.write_all(&chunk).await?;
    }
    if !format.fits(&head) {
        bail!("{host} sent {}", format.mismatch());
    }
    writer.flush().await?;
    Ok(file)
}

fn is_public(address: IpAddr) -> bool {
    let embedded =
        |high: u16, low: u16| is_public(Ipv4Addr::from_bits((u32::from(high) << 16) | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(v4) => {
            let reserved =
                matches!(v4.octets(), [0 | 224..=255, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]);
            !(reserved || v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_documentation())
        }
        IpAddr::V6(v6) => match v6.segments() {
            // NAT64 and 6to4 addresses stand for IPv4 ones.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [0x2001, 0..=0x1ff | 0xdb8, ..] => false,
            [first, ..] => (0x2000..0x3fff).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn downloader(arxiv_url: &str) -> Downloader {
        let mut settings = Settings::default();
        settings.set("ARXIV_URL", arxiv_url);
        Downloader::new(&settings)
    }

    #[test]
    fn each_host_is_paced_unless_the_user_configured_it() {
        let downloader = downloader("http://127.0.0.1:1");
        let wait = |url: &str| {
            let url = Url::parse(url).unwrap();
            let turn = downloader.take_turn(&url, downloader.is_configured(&url));
            turn.saturating_duration_since(Instant::now()).as_secs_f64().round() as u64
        };
        assert_eq!(["https://arxiv.org/html/1", "https://export.arxiv.org/pdf/1"].map(wait), [0, 3]);
        assert_eq!(["https://a.example/1", "https://b.example/1", "https://a.example/2"].map(wait), [0, 0, 1]);
        assert_eq!(["http://127.0.0.1:1/a", "http://127.0.0.1:1/b"].map(wait), [0, 0]);
    }

    #[test]
    fn only_arxivs_addresses_move_to_its_mirror() {
        let downloader = downloader("http://127.0.0.1:1/mirror/");
        let moved = |url: &str| downloader.mirrored(Url::parse(url).unwrap()).to_string();
        assert_eq!(moved("http://www.arxiv.org/pdf/2101.00001v2"), "http://127.0.0.1:1/mirror/pdf/2101.00001v2");
        assert_eq!(moved("https://arxiv.org.example/pdf/1"), "https://arxiv.org.example/pdf/1");
    }

    #[test]
    fn only_global_addresses_are_public() {
        let private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 255.255.255.255 ::1 :: \
                       fe80::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        for address in private.split(' ') {
            assert!(!is_public(address.parse().unwrap()), "{address}");
        }
        assert!(is_public("128.84.0.1".parse().unwrap()) && is_public("2a04:4e42::1".parse().unwrap()));
    }
}
