//! The manuscript with its evidence a click away, beside the PDF.

use std::collections::BTreeSet;

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};

use super::{Choice, block::BlockView};
use crate::{
    lab::Lab,
    study::{record::*, state::accepted_blocks},
    text::{clip, counted},
    web::{
        download::PAPER,
        view::{Frame, Markup, Prose, Rows, rows, words},
        visit::Visit,
    },
};

/// A long manuscript continues on a further page after this much HTML.
const MANUSCRIPT_BYTES: usize = 130_000;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}/paper", get(paper))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/paper.html")]
struct PaperPage {
    frame: Frame,
    render_error: Option<String>,
    pdf: Option<Markup>,
    pdf_note: String,
    parts: Vec<Part>,
    /// The index of the first block that did not fit.
    continues_at: Option<usize>,
    unaccepted: Rows,
    sections: Vec<Choice>,
}

struct Part {
    heading: Option<String>,
    block: BlockView,
}

async fn paper(visit: Visit) -> PaperPage {
    let (state, prose) = (&visit.state, Prose::of_manuscript(&visit.state));
    let (parts, continues_at) = manuscript(&prose, visit.query.text("from").parse().unwrap_or(0));
    let unaccepted = state.blocks.values().rev().filter(|block| !block.review.is_supported());
    let staleness =
        if state.paper_is_current() { "up to date" } else { "older than the manuscript; render to update it" };
    PaperPage {
        frame: Frame::of_project(&visit, "Paper", "Paper"),
        render_error: state
            .last_render
            .as_ref()
            .and_then(|render| render.error.as_ref())
            .map(|error| clip(error, 2_000)),
        pdf: state.paper.as_ref().map(|render| viewer(&visit.base, render)),
        pdf_note: format!("{}, {staleness}", counted(state.paper.as_ref().map_or(0, |render| render.pages), "page")),
        parts,
        continues_at,
        unaccepted: Rows::paged(&visit.query, unaccepted, "No text is refused or awaits its audit.", |block| {
            rows::block(&prose, block)
        }),
        sections: Section::ALL
            .iter()
            .map(|section| Choice::new(section.name(), *section == Section::Results))
            .collect(),
    }
}

/// The address changes with the file, which makes an open viewer load it again.
fn viewer(base: &str, render: &Render) -> Markup {
    let version = render.files.iter().find(|file| file.path == PAPER).map_or(&render.hash, |file| &file.hash);
    Markup::pdf(&format!("{base}/paper.pdf?v={version}"), "The paper as a PDF", 1, "")
}

fn manuscript(prose: &Prose, from: usize) -> (Vec<Part>, Option<usize>) {
    let printed = Section::ALL.iter().flat_map(|section| accepted_blocks(prose.state, *section));
    let printed: BTreeSet<_> = printed.map(|block| block.id).collect();
    let blocks = Section::ALL.iter().flat_map(|section| prose.state.section(*section));
    let (mut parts, mut bytes, mut section) = (Vec::new(), 0, Section::Front);
    for (index, block) in blocks.enumerate().skip(from) {
        let heading = (block.section != section).then(|| words(block.section.name()));
        let view =
            if printed.contains(&block.id) { BlockView::new(prose, block) } else { BlockView::gap(prose, block) };
        if bytes > 0 && bytes + view.bytes() > MANUSCRIPT_BYTES {
            return (parts, Some(index));
        }
        (bytes, section) = (bytes + view.bytes(), block.section);
        parts.push(Part { heading, block: view });
    }
    (parts, None)
}
