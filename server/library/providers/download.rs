//! Downloads a PDF. Its address comes from outside, so it must not lead into the user's own network.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::{Response, Url, redirect::Policy};
use tempfile::NamedTempFile;
use tokio::io::AsyncWriteExt;

use super::client::{Provider, USER_AGENT};
use crate::{
    library::{MAX_FILE_BYTES, pdf},
    runtime::blocking,
    settings::Settings,
};

const MAX_REDIRECTS: usize = 8;
const SILENCE: Duration = Duration::from_secs(20);
const TIMEOUT: Duration = Duration::from_secs(120);
const FIX: &str = "request the paper instead, so that the user can attach it";

/// The hosts that the user configured, each as `host` or `host:port`.
pub fn trusted_hosts(settings: &Settings) -> Vec<String> {
    let urls = Provider::ALL.iter().filter_map(|provider| Url::parse(settings.get(&provider.setting("URL"))?).ok());
    let providers = urls.filter_map(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
    let listed = settings.get("DOWNLOAD_HOSTS").unwrap_or_default().split(',').map(|host| host.trim().to_lowercase());
    providers.chain(listed).filter(|host| !host.is_empty()).collect()
}

pub async fn fetch(url: &str, trusted: &[String]) -> Result<NamedTempFile> {
    let late = |_| anyhow!("the download took over {} seconds; {FIX}", TIMEOUT.as_secs());
    tokio::time::timeout(TIMEOUT, follow(url, trusted)).await.map_err(late)?
}

async fn follow(url: &str, trusted: &[String]) -> Result<NamedTempFile> {
    let mut url = Url::parse(url).map_err(|_| anyhow!("the link is not a web address; {FIX}"))?;
    for _ in 0..=MAX_REDIRECTS {
        let response = request(&url, trusted).await?;
        let (status, host) = (response.status(), url.host_str().unwrap_or_default().to_owned());
        if status.is_success() {
            return save(response, &host).await;
        }
        let location = response.headers().get("location").filter(|_| status.is_redirection());
        let next = location.and_then(|location| url.join(location.to_str().ok()?).ok());
        url = next.with_context(|| format!("{host} answered {status}; {FIX}"))?;
    }
    bail!("the link redirects more than {MAX_REDIRECTS} times; {FIX}")
}

/// Connects only to the addresses that were checked: a second look-up, or a proxy's, could give others.
async fn request(url: &Url, trusted: &[String]) -> Result<Response> {
    let (Some(host), Some(port), "http" | "https") = (url.host_str(), url.port_or_known_default(), url.scheme()) else {
        bail!("only http and https links are downloaded; {FIX}");
    };
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
    let addresses: Vec<SocketAddr> =
        found.map_err(|_| anyhow!("{host} cannot be found; check the network, or {FIX}"))?.collect();
    let configured = trusted.iter().any(|entry| entry == host || *entry == format!("{host}:{port}"));
    if !configured && !addresses.iter().all(|address| is_public(address.ip())) {
        bail!("{host} is not a public address; add it to WARRANT_DOWNLOAD_HOSTS if you trust it");
    }
    let builder = reqwest::Client::builder().user_agent(USER_AGENT).redirect(Policy::none()).no_proxy();
    let builder = builder.resolve_to_addrs(host, &addresses).connect_timeout(SILENCE).read_timeout(SILENCE);
    let client =
        blocking(move || builder.build()).await.context("cannot set up TLS; install the system's certificates")?;
    let sent = client.get(url.clone()).header("accept", "application/pdf, */*;q=0.5").send().await;
    sent.map_err(|_| anyhow!("{host} cannot be reached; check the network, or {FIX}"))
}

async fn save(mut response: Response, host: &str) -> Result<NamedTempFile> {
    let too_large = || anyhow!("the file at {host} is over {} MB; {FIX}", MAX_FILE_BYTES >> 20);
    if response.content_length().is_some_and(|length| length > MAX_FILE_BYTES) {
        return Err(too_large());
    }
    let file = blocking(|| tempfile::Builder::new().suffix(".pdf").tempfile()).await?;
    let mut writer = tokio::fs::File::from_std(file.as_file().try_clone()?);
    let (mut head, mut size) = (Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.map_err(|_| anyhow!("the download from {host} broke off; {FIX}"))? {
        size += chunk.len() as u64;
        if size > MAX_FILE_BYTES {
            return Err(too_large());
        }
        head.extend(chunk.iter().copied().take(1024 - head.len()));
        if head.len() == 1024 && !pdf::has_header(&head) {
            break;
        }
        writer.write_all(&chunk).await?;
    }
    if !pdf::has_header(&head) {
        bail!("{host} sent a web page or another file, not a PDF; {FIX}");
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
