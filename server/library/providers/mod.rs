//! The literature providers, asked side by side. One that fails or is slow never holds up the others.

mod arxiv;
mod cache;
mod client;
mod crossref;
mod download;
mod europe_pmc;
mod openalex;
mod rank;
mod semantic_scholar;
#[cfg(test)]
mod tests;
mod years;

use std::{sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use client::{Client, Provider};
use download::Downloader;
pub use download::{Format, is_on_arxiv};
use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
pub use years::Years;

use super::{
    formats::{latex, notation},
    identity::{self, same_identifier, same_title, tidy, titles_agree},
};
use crate::{
    settings::Settings,
    study::record::{Code, Reason, Record},
    text::{clip, join, named_enum, pattern},
};

/// The longest that one provider may take over one question, queueing and retries included.
const PATIENCE: Duration = Duration::from_secs(25);
const MAX_RESULTS: usize = 200;
const PAGE_SIZE: usize = 100;
const MAX_PAGES: usize = 3;
const MAX_QUERY_WORDS: usize = 40;

named_enum!(Purpose { Relevance = "relevance", Frontier = "frontier", Foundation = "foundation" });
named_enum!(Direction { References = "references", Citations = "citations" });

#[derive(Debug, Default, Serialize)]
pub struct Found {
    pub results: Vec<Record>,
    pub errors: Vec<Reason>,
}

impl Found {
    fn refused(code: Code, message: impl Into<String>) -> Self {
        Self { results: Vec::new(), errors: vec![Reason::new(code, message)] }
    }
}

#[derive(Clone, Copy)]
enum Question<'a> {
    /// Plain words, free of any provider's operators.
    Search(&'a str, Years, usize),
    Title(&'a str),
    /// The record has a DOI, an arXiv ID or both.
    Paper(&'a Record),
    Related(&'a Record, Direction, usize),
}

/// One for each process, because it holds the rate limits.
#[derive(Clone)]
pub struct Providers {
    clients: Arc<[Client]>,
    downloader: Arc<Downloader>,
}

impl Providers {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut chosen = Provider::ALL.to_vec();
        if let Some(list) = settings.get("LITERATURE").map(str::to_lowercase) {
            let names = list.split([',', ' ']).filter(|name| !name.is_empty() && *name != "none");
            let named: Result<Vec<Provider>, String> = names.map(str::parse).collect();
            let named = named.map_err(|error| anyhow!("WARRANT_LITERATURE: {error}, or none"))?;
            chosen.retain(|provider| named.contains(provider));
        } else if !asks_europe_pmc_by_default(settings) {
            chosen.retain(|provider| *provider != Provider::EuropePmc);
        }
        let clients = chosen.into_iter().map(|provider| Client::new(provider, settings)).collect::<Result<_>>()?;
        Ok(Self { clients, downloader: Arc::new(Downloader::new(settings)) })
    }

    pub fn enabled(&self) -> bool {
        !self.clients.is_empty()
    }

    /// The providers that are in trouble.
    pub fn health(&self) -> Vec<Reason> {
        self.clients.iter().filter_map(|client| Some(Reason::new(client.provider.code(), client.trouble()?))).collect()
    }

    /// A DOI or an arXiv ID as the query finds its paper, whatever the years.
    pub async fn search(&self, query: &str, purpose: Purpose, years: Years, limit: usize) -> Found {
        if is_identifier(query) {
            return self.look_up(Some(query), None).await;
        }
        let words = plain_words(query);
        if words.is_empty() {
            return Found::refused(Code::EmptyQuery, "The query has no words. Give a few keywords.");
        }
        // Recent or canonical work can be preferred only among more hits than are shown.
        let pool = if purpose == Purpose::Relevance { limit } else { limit.saturating_mul(3) };
        let (lists, errors) = self.ask(Question::Search(&words, years, pool.clamp(1, MAX_RESULTS))).await;
        // Providers date a paper differently, and a mirror may ignore the filter.
        let mut results = rank::best(lists, &words, purpose, usize::MAX);
        results.retain(|record| years.admits(record.year));
        results.truncate(limit);
        Found { results, errors }
    }

    /// Finds one paper. An identifier that belongs to another title gives no result, and the mismatch as an error.
    pub async fn look_up(&self, doi_or_arxiv_id: Option<&str>, title: Option<&str>) -> Found {
        let title = title.filter(|title| !plain_words(title).is_empty());
        let Some(id) = doi_or_arxiv_id.map(str::trim).filter(|id| !id.is_empty()) else {
            let Some(title) = title else {
                return Found::refused(Code::EmptyQuery, "Give a DOI, an arXiv ID or a title.");
            };
            let (words, restored) = (plain_words(title), restore(title));
            let fits = |found: &Record| same_title(&found.title, title) || same_title(&found.title, &restored);
            return self.ask_for(Question::Title(&words), fits).await;
        };
        let wanted = tidy(Record { doi: Some(id.to_owned()), ..Record::default() });
        let id = clip(id, 200);
        if wanted.doi.is_none() && wanted.arxiv_id.is_none() {
            return Found::refused(
                Code::BadIdentifier,
                format!("{id:?} is neither a DOI nor an arXiv ID. Look it up by title."),
            );
        }
        let mut found = self.ask_for(Question::Paper(&wanted), |found| same_identifier(found, &wanted)).await;
        if let (Some(title), Some(record)) = (title, found.results.first())
            && !titles_agree(title, &record.title)
            && !titles_agree(&restore(title), &record.title)
        {
            let message = format!("Mismatch: {id} is {:?}, not {title:?}. Look it up by title alone.", record.title);
            found.errors.push(Reason::new(Code::TitleMismatch, message));
            found.results.clear();
        }
        found
    }

    pub async fn related(&self, record: &Record, direction: Direction, limit: usize) -> Found {
        let identified = |record: &Record| record.doi.is_some() || record.arxiv_id.is_some();
        let mut paper = record.clone();
        if !identified(&paper) {
            let mut found = self.look_up(None, Some(&record.title)).await;
            let Some(known) =
                found.results.into_iter().find(|known| identified(known) && !identity::contradict(known, record))
            else {
                let message = "No DOI or arXiv ID is known for this paper. Search by its keywords instead.";
                found.errors.push(Reason::new(Code::Unidentified, message));
                return Found { results: Vec::new(), errors: found.errors };
            };
            paper = known;
        }
        let pool = limit.saturating_mul(3).clamp(1, PAGE_SIZE.max(limit.min(MAX_RESULTS)));
        let (lists, errors) = self.ask(Question::Related(&paper, direction, pool)).await;
        Found { results: rank::best(lists, &paper.title, Purpose::Foundation, limit), errors }
    }

    /// Whether `found` is empty because no provider could be asked or would answer.
    pub fn all_failed(&self, query: &str, found: &Found) -> bool {
        let refused = found.errors.iter().any(|error| error.code == Code::EmptyQuery);
        let unasked: &[Provider] = if !is_identifier(query) {
            &[]
        } else if identity::arxiv_id(query).is_some() {
            &[Provider::Crossref, Provider::EuropePmc]
        } else {
            &[Provider::Arxiv]
        };
        let can_answer = |client: &&Client| !unasked.contains(&client.provider);
        found.results.is_empty()
            && (refused || found.errors.len() >= self.clients.iter().filter(can_answer).count().max(1))
    }

    /// Fetches a file from a public address, or from a host that the user configured.
    pub(super) async fn download(&self, url: &str, format: Format) -> Result<tempfile::NamedTempFile> {
        self.downloader.fetch(url, format).await
    }

    pub(super) fn asks_arxiv(&self) -> bool {
        self.client(Provider::Arxiv).is_some()
    }

    /// Where Europe PMC keeps an article's JATS. None when that provider is off.
    pub(super) fn jats_address(&self, pmcid: &str) -> Option<String> {
        Some(europe_pmc::jats_address(self.client(Provider::EuropePmc)?, pmcid))
    }

    /// The record with every open location that OpenAlex knows. Its search results name only the best one.
    pub(super) async fn with_all_locations(&self, record: &Record) -> Record {
        let mut known = record.clone();
        if let Some(client) = self.client(Provider::OpenAlex)
            && (record.doi.is_some() || record.arxiv_id.is_some())
        {
            let (list, _) = ask_one(client, Question::Paper(record)).await;
            for found in list {
                if same_identifier(&found, record) {
                    identity::merge(&mut known, found);
                }
            }
        }
        known
    }

    fn client(&self, provider: Provider) -> Option<&Client> {
        self.clients.iter().find(|client| client.provider == provider)
    }

    /// A provider's top hit can be another paper, so only those that fit are kept.
    async fn ask_for(&self, question: Question<'_>, fits: impl Fn(&Record) -> bool) -> Found {
        let (mut lists, errors) = self.ask(question).await;
        lists.iter_mut().for_each(|list| list.retain(&fits));
        Found { results: rank::best(lists, "", Purpose::Relevance, 5), errors }
    }

    async fn ask(&self, question: Question<'_>) -> (Vec<Vec<Record>>, Vec<Reason>) {
        let (mut lists, mut errors) = (Vec::new(), Vec::new());
        if !self.enabled() {
            let message = "No literature provider is switched on. Set WARRANT_LITERATURE, or attach papers.";
            errors.push(Reason::new(Code::NoProvider, message));
        }
        let asked: Vec<_> = self.clients.iter().map(|client| ask_one(client, question)).collect();
        for (list, error) in join_all(asked).await {
            lists.push(list);
            errors.extend(error);
        }
        (lists, errors)
    }
}

/// A user who points providers at mirrors may have no route to the public ones, or may not want queries sent there.
fn asks_europe_pmc_by_default(settings: &Settings) -> bool {
    let has_url = |provider: &Provider| settings.get(&provider.setting("URL")).is_some();
    has_url(&Provider::EuropePmc) || !Provider::ALL.iter().any(has_url)
}

/// The pages that arrived before a failure are kept.
async fn ask_one(client: &Client, question: Question<'_>) -> (Vec<Record>, Option<Reason>) {
    let (name, mut records) = (client.provider.name(), Vec::new());
    let work = async {
        match client.provider {
            Provider::Crossref => crossref::ask(client, question, &mut records).await,
            Provider::SemanticScholar => semantic_scholar::ask(client, question, &mut records).await,
            Provider::OpenAlex => openalex::ask(client, question, &mut records).await,
            Provider::EuropePmc => europe_pmc::ask(client, question, &mut records).await,
            Provider::Arxiv => arxiv::ask(client, question, &mut records).await,
        }
    };
    let outcome = tokio::time::timeout(PATIENCE, work).await;
    let outcome =
        outcome.unwrap_or_else(|_| Err(format!("was left out after {} s; try again later", PATIENCE.as_secs())));
    let records = records.into_iter().map(|mut record| {
        record.title = restore(&record.title);
        record.abstract_text = record.abstract_text.as_deref().map(restore);
        record.origins = vec![name.to_owned()];
        tidy(record)
    });
    let error = outcome.err().map(|error| Reason::new(client.provider.code(), format!("{name} {error}")));
    (records.filter(|record| !record.title.is_empty()).collect(), error)
}

/// A title or an abstract with the symbols that its provider spelled out.
fn restore(written: &str) -> String {
    notation::restore(&latex::to_text_if_latex(written))
}

fn is_identifier(query: &str) -> bool {
    !pattern!(r"(?i)^\s*(?:doi|arxiv):\s*").replace(query, "").trim().contains(' ')
        && (identity::doi(query).is_some() || identity::arxiv_id(query).is_some())
}

/// Hyphens match nothing at one provider, wildcards are an error at another, and capitals make operators at two.
fn plain_words(query: &str) -> String {
    let query: String = clip(query, 600).nfc().collect();
    let words = query.split(|c: char| !c.is_alphanumeric() && c != '.').map(|word| word.trim_matches('.'));
    let words = words.filter(|word| !word.is_empty() && !["AND", "OR", "NOT", "ANDNOT"].contains(word));
    join(words.take(MAX_QUERY_WORDS), " ").to_lowercase()
}

/// An identifier as a part of a URL's path.
fn escaped(id: &str) -> String {
    let keeps = |byte: u8| byte.is_ascii_alphanumeric() || b"/.-_:()".contains(&byte);
    id.bytes().map(|byte| if keeps(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") }).collect()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn year(value: &Value) -> Option<i32> {
    value.as_i64().and_then(|year| year.try_into().ok())
}
