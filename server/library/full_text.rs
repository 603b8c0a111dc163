//! Fetches a paper's full text from the first open copy that can be read. Touches no project.

use anyhow::{Result, bail};
use tempfile::NamedTempFile;

use super::{
    identity,
    ingest::{Content, Ingested, ingest},
    providers::{Format, Providers, is_on_arxiv},
};
use crate::{
    store::folder::is_disk_full,
    study::record::Record,
    text::{clip, pattern},
};

const ADVICE: &str = "Request the paper, or attach its file.";
/// A PDF with fewer letters has no more than a stamp or a heading.
const MIN_PDF_LETTERS: usize = 40;
/// Markup has a title and authors even when its body is lost.
const MIN_MARKUP_LETTERS: usize = 300;

pub struct Fetched {
    pub ingested: Ingested,
    /// `ingested` names this file, which is deleted when it is dropped.
    _file: NamedTempFile,
}

struct Place {
    name: String,
    url: String,
    format: Format,
}

/// Whether the record names an open copy. That copy may still be refused.
pub fn has_open_copy(record: &Record) -> bool {
    record.pdf_url.is_some() || !record.open_copies.is_empty() || record.pmcid.is_some() || record.arxiv_id.is_some()
}

/// The file is named `stem`, with the ending of its format.
pub async fn fetch_full_text(providers: &Providers, record: &Record, stem: &str) -> Result<Fetched> {
    let mut attempts = Attempts { providers, stem, tried: Vec::new(), failures: Vec::new() };
    if let Some(fetched) = attempts.first_readable(places(providers, record)).await? {
        return Ok(fetched);
    }
    let fuller = providers.with_all_locations(record).await;
    let mut remaining = places(providers, &fuller);
    remaining.extend(on_arxiv(providers, &fuller, Format::Pdf));
    if let Some(fetched) = attempts.first_readable(remaining).await? {
        return Ok(fetched);
    }
    if !attempts.failures.is_empty() {
        bail!("No open copy could be read. {} {ADVICE}", attempts.failures.join(" "));
    }
    if has_open_copy(&fuller) {
        bail!("Its open copies are at providers that are switched off; see WARRANT_LITERATURE. {ADVICE}");
    }
    bail!("No open copy of this paper is known. {ADVICE}")
}

/// Every place but arXiv's PDF, best first. Markup leads because it keeps formulas and tables intact.
fn places(providers: &Providers, record: &Record) -> Vec<Place> {
    let mut places = Vec::new();
    if let Some(url) = record.pmcid.as_deref().and_then(|pmcid| providers.jats_address(pmcid)) {
        places.push(Place { name: "Europe PMC's JATS".to_owned(), url, format: Format::Xml });
    }
    places.extend(on_arxiv(providers, record, Format::Html));
    let implied = record.arxiv_id.as_deref().map(identity::arxiv_pdf);
    for url in record.pdf_url.iter().chain(&record.open_copies) {
        let is_arxivs_own = is_on_arxiv(url) && record.arxiv_id.is_some() && identity::arxiv_id(url) == record.arxiv_id;
        if implied.as_ref() == Some(url) || (is_arxivs_own && providers.asks_arxiv()) {
            continue;
        }
        places.push(Place { name: clip(url, 120), url: url.clone(), format: Format::Pdf });
    }
    places
}

fn on_arxiv(providers: &Providers, record: &Record, format: Format) -> Option<Place> {
    if !providers.asks_arxiv() {
        return None;
    }
    let (id, kind) = (record.arxiv_id.as_deref()?, format.extension());
    Some(Place {
        name: format!("arXiv's {}", kind.to_uppercase()),
        url: format!("https://arxiv.org/{kind}/{id}"),
        format,
    })
}

struct Attempts<'a> {
    providers: &'a Providers,
    stem: &'a str,
    tried: Vec<String>,
    /// One sentence for each place that failed.
    failures: Vec<String>,
}

impl Attempts<'_> {
    /// Only a full disk is an error, since no other copy would fare better.
    async fn first_readable(&mut self, places: Vec<Place>) -> Result<Option<Fetched>> {
        for place in places {
            if self.tried.contains(&place.url) {
                continue;
            }
            self.tried.push(place.url.clone());
            match fetch(self.providers, &place, self.stem).await {
                Ok(fetched) => return Ok(Some(fetched)),
                Err(error) if is_disk_full(&error) => return Err(error),
                Err(error) => self.failures.push(format!("{}: {error:#}.", place.name)),
            }
        }
        Ok(None)
    }
}

async fn fetch(providers: &Providers, place: &Place, stem: &str) -> Result<Fetched> {
    let file = providers.download(&place.url, place.format).await?;
    let name = format!("{stem}.{}", place.format.extension());
    let ingested = ingest(file.path(), &name).await?;
    check_is_paper(&ingested, place.format)?;
    Ok(Fetched { ingested, _file: file })
}

/// Archives answer with status 200 for much that is not the paper.
fn check_is_paper(ingested: &Ingested, format: Format) -> Result<()> {
    let Content::Paper(reading) = &ingested.content else {
        bail!("it has the record and the abstract, but not the text");
    };
    let text = reading.pages.join("\n");
    if format == Format::Html {
        if text.contains("HTML is not available for the source") || text.contains("No HTML for '") {
            bail!("there is no HTML for this paper");
        }
        if text.contains("Conversion to HTML had a Fatal error") {
            bail!("the conversion to HTML failed");
        }
        // A converted paper has LaTeXML's classes. The page of its abstract has a link to the PDF instead.
        let page = String::from_utf8_lossy(&ingested.file.bytes);
        if page.contains("citation_pdf_url") && !page.contains("ltx_document") {
            bail!("it is a landing page, not the paper");
        }
    }
    // PubMed Central's scanned back issues have this sentence for a body.
    if format == Format::Xml && pattern!(r"(?i)full text of this article is available as a\s*PDF").is_match(&text) {
        bail!("it only points to a scanned PDF");
    }
    let least = if format == Format::Pdf { MIN_PDF_LETTERS } else { MIN_MARKUP_LETTERS };
    if text.chars().filter(|c| c.is_alphanumeric()).take(least).count() < least {
        bail!("it has next to no text");
    }
    Ok(())
}
