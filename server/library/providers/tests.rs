//! The providers against servers on loopback that the tests start.

use std::sync::atomic::{AtomicUsize, Ordering};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};
use serde_json::json;

use super::*;

use crate::study::record::Code;

struct Mock {
    url: String,
    hits: Arc<AtomicUsize>,
}

impl Mock {
    async fn start(answer: impl Fn(&Uri) -> Response + Clone + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), hits: Arc::default() };
        let hits = mock.hits.clone();
        let router = Router::new().fallback(move |uri: Uri| {
            hits.fetch_add(1, Ordering::SeqCst);
            std::future::ready(answer(&uri))
        });
        tokio::spawn(async move { axum::serve(listener, router).await });
        mock
    }

    async fn always(status: StatusCode, body: impl ToString) -> Self {
        let body = body.to_string();
        Self::start(move |_| (status, body.clone()).into_response()).await
    }

    fn hits(&self) -> usize {
        self.hits.load(Ordering::SeqCst)
    }
}

/// Only the providers given are switched on, so nothing else is ever asked.
fn connect(mocks: &[(Provider, &Mock)]) -> (Providers, tempfile::TempDir) {
    crate::runtime::install_tls();
    let (workspace, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    settings.set("PROJECTS", workspace.path().to_str().unwrap());
    settings.set("LITERATURE", format!("none,{}", join(mocks.iter().map(|(provider, _)| provider), ",")));
    for (provider, mock) in mocks {
        settings.set(&provider.setting("URL"), mock.url.as_str());
    }
    (Providers::new(&settings).unwrap(), workspace)
}

fn crossref_work() -> Value {
    json!({"DOI": "10.5555/SLAB", "title": ["Grey\n <i>slabs</i>"], "issued": {"date-parts": [[null]]},
           "updated-by": [{"type": "correction"}, {"type": "retraction"}]})
}

#[tokio::test]
async fn duplicates_merge_and_a_repeated_query_is_served_from_the_cache() {
    let crossref = Mock::always(StatusCode::OK, json!({"message": {"items": [crossref_work(), {}]}})).await;
    let work = json!({"doi": "https://doi.org/10.5555/slab", "title": "Gray slabs",
                      "abstract_inverted_index": {"slabs": [1], "On": [0]}});
    let openalex = Mock::always(StatusCode::OK, json!({"results": [work]})).await;
    let feed = "<feed xmlns='http://www.w3.org/2005/Atom'><entry><id>http://arxiv.org/abs/astro-ph/0601001v2</id>\
                <title>Grey\n  slabs</title></entry></feed>";
    let arxiv = Mock::always(StatusCode::OK, feed).await;
    let (providers, _workspace) =
        connect(&[(Provider::Crossref, &crossref), (Provider::OpenAlex, &openalex), (Provider::Arxiv, &arxiv)]);
    for _ in 0..50 {
        let found = providers.search("grey-slab?", Purpose::Relevance, Years::default(), 10).await;
        let [record] = &found.results[..] else { panic!("{found:?}") };
        assert_eq!((record.title.as_str(), record.abstract_text.as_deref()), ("Grey slabs", Some("On slabs")));
        assert!(record.retracted && record.arxiv_id.as_deref() == Some("astro-ph/0601001"));
    }
    assert_eq!([crossref.hits(), openalex.hits(), arxiv.hits()], [1, 1, 1]);
}

#[tokio::test]
async fn a_throttling_provider_rests_while_the_others_carry_on() {
    let throttling = Mock::always(StatusCode::TOO_MANY_REQUESTS, "slow down").await;
    let working = Mock::always(StatusCode::OK, json!({"message": {"items": [crossref_work()]}})).await;
    let (providers, _workspace) = connect(&[(Provider::OpenAlex, &throttling), (Provider::Crossref, &working)]);
    for query in ["slab", "wall"] {
        let found = providers.search(query, Purpose::Relevance, Years::default(), 10).await;
        assert_eq!((found.results.len(), found.errors.len()), (1, 1));
    }
    assert_eq!(throttling.hits(), 3);
    assert_eq!(providers.health()[0].code.name(), "openalex");
}

#[tokio::test]
async fn a_denied_request_is_not_retried_and_names_the_key() {
    let denying = Mock::always(StatusCode::FORBIDDEN, "{}").await;
    let (providers, _workspace) = connect(&[(Provider::SemanticScholar, &denying)]);
    let found = providers.search("slab", Purpose::Relevance, Years::default(), 10).await;
    assert!(found.errors[0].message.contains("WARRANT_SEMANTIC_SCHOLAR_KEY"));
    assert_eq!(denying.hits(), 1);
}

#[tokio::test]
async fn a_doi_with_another_papers_title_is_not_linked() {
    let crossref = Mock::always(StatusCode::OK, json!({"message": crossref_work()})).await;
    let (providers, _workspace) = connect(&[(Provider::Crossref, &crossref)]);
    assert_eq!(providers.look_up(Some("doi:10.5555/slab"), Some("Grey Slabs")).await.results.len(), 1);
    let found = providers.look_up(Some("10.5555/slab"), Some("Soot in flames")).await;
    assert!(found.results.is_empty() && found.errors[0].code == Code::TitleMismatch);
}

#[tokio::test]
async fn a_download_does_not_follow_a_redirect_to_a_private_address() {
    let private = Mock::always(StatusCode::OK, "%PDF-1.4").await;
    let elsewhere = private.url.clone();
    let configured = Mock::start(move |uri| match uri.path() {
        "/moved" => Redirect::temporary("/paper").into_response(),
        "/paper" => "%PDF-1.4".into_response(),
        "/login" => "<html>".into_response(),
        _ => Redirect::temporary(&elsewhere).into_response(),
    })
    .await;
    let (providers, _workspace) = connect(&[(Provider::Arxiv, &configured)]);
    assert!(providers.download(&format!("{}/moved", configured.url), Format::Pdf).await.is_ok());
    assert!(providers.download(&format!("{}/login", configured.url), Format::Pdf).await.is_err());
    let error = providers.download(&format!("{}/away", configured.url), Format::Pdf).await.unwrap_err();
    assert!(error.to_string().contains("not a public address"));
    assert_eq!(private.hits(), 0);
}

#[test]
fn arxiv_errors_and_early_empty_pages_are_faults() {
    let error = "<feed><entry><id>https://arxiv.org/api/errors#x</id><title>Error</title></entry></feed>";
    assert!(matches!(arxiv::parse(error), Err(client::Fault::Refused(_))));
    assert!(matches!(arxiv::parse("<feed><totalResults>9</totalResults></feed>"), Err(client::Fault::Passing(..))));
    assert!(arxiv::parse("<feed><totalResults>0</totalResults></feed>").is_ok());
}

#[test]
fn europe_pmc_is_on_by_default_unless_only_others_have_mirrors() {
    let is_on = |values: &[(&str, &str)]| {
        let mut settings = Settings::default();
        for (name, value) in values {
            settings.set(name, *value);
        }
        Providers::new(&settings).unwrap().client(Provider::EuropePmc).is_some()
    };
    let (other, own) = (("ARXIV_URL", "http://127.0.0.1:1"), ("EUROPE_PMC_URL", "http://127.0.0.1:1"));
    assert!(is_on(&[]) && is_on(&[other, own]) && is_on(&[other, ("LITERATURE", "europe-pmc")]));
    assert!(!is_on(&[other]) && !is_on(&[own, ("LITERATURE", "arxiv")]));
}
