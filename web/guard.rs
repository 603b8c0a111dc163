//! Who may talk to the Lab, and what a browser may do with its replies.

use std::{net::IpAddr, sync::Arc};

use anyhow::{Result, bail};
use askama::Template;
use askama_web::WebTemplate;
use axum::{
    Router,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

use super::{
    errors::wants_page,
    fields::Fields,
    view::{Frame, encode},
};
use crate::{settings::Settings, text::sha256};

const COOKIE: &str = "warrant_pass";
const SIGN_IN: &str = "/sign-in";
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; \
    font-src 'self' data:; connect-src 'self'; worker-src 'self'; form-action 'self'; base-uri 'none'; \
    frame-ancestors 'none'";

pub struct Guard {
    /// Names beyond loopback under which the Lab is reached.
    names: Vec<String>,
    is_public: bool,
    /// Derived from the token, so that the cookie does not hold the token itself.
    pass: Option<String>,
}

impl Guard {
    pub fn new(settings: &Settings, host: &str) -> Result<Self> {
        let listed = settings.get("ALLOWED_HOSTS").unwrap_or_default().to_lowercase();
        let entries = listed.split([',', ' ']).filter(|entry| !entry.is_empty());
        let mut names: Vec<String> = entries.map(|entry| name_of(authority_of(entry)).to_owned()).collect();
        let (is_public, pass) = (!is_loopback(host), settings.get("TOKEN").map(pass_for));
        if pass.is_none() && is_public {
            bail!("other machines could reach the Lab on {host}; set WARRANT_TOKEN to a long secret, or use 127.0.0.1");
        }
        if pass.is_none() && !names.is_empty() {
            bail!("WARRANT_ALLOWED_HOSTS opens the Lab to other machines; set WARRANT_TOKEN to a long secret too");
        }
        names.extend(is_public.then(|| host.to_lowercase()));
        Ok(Self { names, is_public, pass })
    }

    fn lists(&self, name: &str) -> bool {
        self.names.iter().any(|listed| listed == name)
    }

    /// Stops DNS rebinding, which needs a name: a bare address cannot be rebound.
    fn accepts_host(&self, host: &str) -> bool {
        let name = name_of(host);
        is_loopback(name) || self.lists(name) || (self.is_public && name.parse::<IpAddr>().is_ok())
    }

    /// Another port of the same machine is foreign. A listed proxy may rewrite `Host` or drop its port.
    fn accepts_origin(&self, origin: &str, host: &str) -> bool {
        let authority = authority_of(origin);
        let is_proxied = name_of(host) == host || name_of(host) != name_of(authority);
        authority == host || (is_proxied && self.lists(name_of(authority)))
    }

    /// Compares hashes, so that timing tells nothing about the secret.
    fn accepts_pass(&self, offered: &str) -> bool {
        self.pass.as_ref().is_none_or(|pass| sha256(pass) == sha256(offered))
    }

    fn is_signed_in(&self, headers: &HeaderMap) -> bool {
        let bearer = text(headers, "authorization").and_then(|value| value.split_once(' '));
        let bearer = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let mut cookies =
            text(headers, "cookie").unwrap_or_default().split(';').filter_map(|pair| pair.split_once('='));
        self.pass.is_none()
            || bearer.is_some_and(|(_, token)| self.accepts_pass(&pass_for(token.trim())))
            || cookies.any(|(name, value)| name.trim() == COOKIE && self.accepts_pass(value))
    }

    fn refusal(&self, request: &Request) -> Option<Response> {
        let (headers, uri) = (request.headers(), request.uri());
        let host = text(headers, "host").unwrap_or_default().to_lowercase();
        if !self.accepts_host(&host) {
            let advice =
                "The Lab does not answer to this host name. Add it to WARRANT_ALLOWED_HOSTS and set WARRANT_TOKEN.";
            return Some((StatusCode::FORBIDDEN, advice).into_response());
        }
        let origin = headers.get(header::ORIGIN).map(|origin| origin.to_str().unwrap_or("null").to_lowercase());
        // Another site may link to a page, but not embed one or post to it.
        let is_link = request.method().is_safe() && text(headers, "sec-fetch-dest") == Some("document");
        let is_foreign = matches!(text(headers, "sec-fetch-site"), Some("cross-site" | "same-site")) && !is_link;
        if is_foreign || origin.is_some_and(|origin| !self.accepts_origin(&origin, &host)) {
            let advice = "This request came from another site. Open the Lab at its own address.";
            return Some((StatusCode::FORBIDDEN, advice).into_response());
        }
        if ["/health", SIGN_IN].contains(&uri.path())
            || uri.path().starts_with("/static/")
            || self.is_signed_in(headers)
        {
            return None;
        }
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        Some(if wants_page(request) {
            let next = if request.method().is_safe() { uri.to_string() } else { "/".to_owned() };
            (StatusCode::UNAUTHORIZED, challenge, SignInPage::new(&next, false)).into_response()
        } else {
            let advice = "This Lab needs its token: sign in, or send WARRANT_TOKEN as `Authorization: Bearer TOKEN`.";
            (StatusCode::UNAUTHORIZED, challenge, advice).into_response()
        })
    }
}

pub fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn pass_for(token: &str) -> String {
    sha256(format!("warrant sign-in {token}"))
}

fn authority_of(origin: &str) -> &str {
    origin.split_once("://").map_or(origin, |(_, rest)| rest).trim_end_matches('/')
}

fn name_of(authority: &str) -> &str {
    let port = authority.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    port.map_or(authority, |(name, _)| name).trim_matches(['[', ']'])
}

fn is_loopback(name: &str) -> bool {
    name == "localhost" || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

pub async fn admit(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let refusal = guard.refusal(&request);
    match refusal {
        Some(response) => response,
        None => next.run(request).await,
    }
}

/// Adds the headers that a handler has not chosen for itself.
pub async fn harden(mut response: Response) -> Response {
    let defaults = [
        ("content-security-policy", POLICY),
        ("x-content-type-options", "nosniff"),
        // With `no-referrer`, browsers would send the Lab's own forms with `Origin: null`.
        ("referrer-policy", "same-origin"),
        ("cross-origin-resource-policy", "same-origin"),
        ("cache-control", "no-store"),
    ];
    for (name, value) in defaults {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/sign_in.html")]
struct SignInPage {
    frame: Frame,
    action: String,
    was_refused: bool,
}

impl SignInPage {
    fn new(next: &str, was_refused: bool) -> Self {
        Self { frame: Frame::still("Sign in"), action: format!("{SIGN_IN}?next={}", encode(next)), was_refused }
    }
}

pub fn routes(guard: Arc<Guard>) -> Router {
    Router::new().route(SIGN_IN, get(|| async { SignInPage::new("/", false) }).post(sign_in)).with_state(guard)
}

async fn sign_in(State(guard): State<Arc<Guard>>, uri: Uri, headers: HeaderMap, form: Fields) -> Response {
    let query = Fields::of_query(&uri);
    let next = Some(query.text("next")).filter(|next| is_local_path(next)).unwrap_or("/");
    let pass = pass_for(form.text("token"));
    if !guard.accepts_pass(&pass) {
        return (StatusCode::UNAUTHORIZED, SignInPage::new(next, true)).into_response();
    }
    let secure =
        if text(&headers, "origin").is_some_and(|origin| origin.starts_with("https:")) { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={pass}; Path=/; HttpOnly; SameSite=Lax; Max-Age=2592000{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}

fn is_local_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(host: &str, values: &[(&str, &str)]) -> Result<Guard> {
        let mut settings = Settings::default();
        values.iter().for_each(|(name, value)| settings.set(name, *value));
        Guard::new(&settings, host)
    }

    #[test]
    fn leaving_loopback_needs_a_token() {
        assert!(guard("0.0.0.0", &[]).is_err());
        assert!(guard("127.0.0.1", &[("ALLOWED_HOSTS", "lab.example")]).is_err());
        assert!(guard("0.0.0.0", &[("TOKEN", "secret")]).is_ok());
    }

    #[test]
    fn only_the_labs_own_names_and_origin_pass() {
        let guard = guard("127.0.0.1", &[("TOKEN", "secret"), ("ALLOWED_HOSTS", "Lab.example:8443")]).unwrap();
        for host in ["localhost:80", "127.0.0.1", "[::1]:7000", "[::1]", "lab.example"] {
            assert!(guard.accepts_host(host), "{host}");
        }
        for host in ["", "localhost.example", "127.0.0.1.example:80", "localhost:80@other.example"] {
            assert!(!guard.accepts_host(host), "{host}");
        }
        assert!(guard.accepts_origin("http://localhost:7000", "localhost:7000"));
        assert!(guard.accepts_origin("https://lab.example", "localhost:7000"));
        for origin in ["null", "http://localhost:7001", "https://other.example"] {
            assert!(!guard.accepts_origin(origin, "localhost:7000"), "{origin}");
        }
    }

    #[test]
    fn signing_in_leads_nowhere_else() {
        assert!(is_local_path("/projects/a-b-c?page=2"));
        assert!(
            !["//other.example", "/\\other.example", "https://other.example", "/\t/x"].into_iter().any(is_local_path)
        );
    }
}
