//! One block of the manuscript: how it is set, and the page on which it is audited and rewritten.

use askama::{Template, filters::HtmlSafe};
use askama_web::WebTemplate;
use axum::{Router, routing::get};

use super::experiments::viewable;
use crate::{
    evidence,
    lab::Lab,
    study::record::*,
    web::{
        Served,
        view::{Action, Frame, Markup, Prose, Rows, rows},
        visit::Visit,
    },
};

const MAX_TABLE_ROWS: usize = 60;
/// The HTML that the template adds to a block's own.
const WRAPPER_BYTES: usize = 300;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}/blocks/{item}", get(show))
}

#[derive(Template)]
#[template(path = "pages/parts/block.html")]
pub struct BlockView {
    id: BlockId,
    href: String,
    kind: &'static str,
    body: Markup,
}

impl HtmlSafe for BlockView {}

impl BlockView {
    pub fn new(prose: &Prose, block: &Block) -> Self {
        let name = || Markup::text(format!("{} ", prose.name_of(&block.content))).within("strong");
        let caption = |text: &str| name().then(prose.full(text)).within("figcaption");
        let (kind, body) = match &block.content {
            Content::Paragraph { text } => ("paragraph", prose.full(text).within("p")),
            Content::Heading { text } => ("heading", prose.full(text).within("h4")),
            Content::Title { text } => ("title", prose.full(text).within("p")),
            Content::Keywords { words } => {
                ("keywords", prose.full(&format!("Keywords: {}", words.join("; "))).within("p"))
            }
            Content::Equation { math, .. } => ("equation", prose.equation(math).then(name())),
            Content::Nomenclature { symbols } => {
                let entry = |entry: &Symbol| {
                    Markup::math(&entry.symbol, false).within("dt").then(prose.full(&entry.meaning).within("dd"))
                };
                let list = symbols.iter().map(entry).collect::<Markup>().within("dl");
                ("nomenclature", Markup::text("Nomenclature").within("summary").then(list).within("details"))
            }
            Content::Figure { experiment, file, caption: text, .. } => {
                let attempt = prose.state.experiments.get(experiment).and_then(|found| found.current());
                let path = attempt.and_then(|attempt| Some(viewable(&attempt.run, attempt.run.file(file)?)));
                let picture = path.map(|path| Markup::figure(&prose.base, path, &format!("{file}, from {experiment}")));
                let origin = Markup::warrant("chip", &format!("{}/experiments/{experiment}", prose.base), experiment);
                let caption = name().then(prose.full(text)).then(origin).within("figcaption");
                ("figure", picture.unwrap_or_default().then(caption).within("figure"))
            }
            Content::Table { caption: text, columns, .. } => {
                ("table", caption(text).then(table(prose, columns)).within("figure"))
            }
        };
        Self { id: block.id, href: format!("{}/blocks/{}", prose.base, block.id), kind, body }
    }

    /// Marks the place of a block that is not printed.
    pub fn gap(prose: &Prose, block: &Block) -> Self {
        let href = format!("{}/blocks/{}", prose.base, block.id);
        let why = if block.review.is_rejected() { "is refused" } else { "awaits its audit" };
        let body = Markup::link(&href, block.id).then(Markup::text(format!(" stands here, and {why}."))).within("p");
        Self { id: block.id, href, kind: "gap", body }
    }

    pub fn bytes(&self) -> usize {
        self.body.bytes() + WRAPPER_BYTES
    }
}

fn table(prose: &Prose, columns: &[Column]) -> Markup {
    let cells: Vec<Vec<Markup>> = columns.iter().map(|column| column_cells(prose, column)).collect();
    let height = cells.iter().map(Vec::len).max().unwrap_or(0);
    let row = |index: usize| {
        let row = cells.iter().map(|column| column.get(index).cloned().unwrap_or_default().within("td"));
        row.collect::<Markup>().within("tr")
    };
    let head: Markup = columns.iter().map(|column| prose.full(&column.heading).within("th")).collect();
    let body: Markup = (0..height.min(MAX_TABLE_ROWS)).map(row).collect();
    let table = head.within("tr").within("thead").then(body.within("tbody")).within("table");
    let rest = (height > MAX_TABLE_ROWS).then(|| Markup::text(format!("The PDF has all {height} rows.")).within("p"));
    table.then(rest.unwrap_or_default())
}

fn column_cells(prose: &Prose, column: &Column) -> Vec<Markup> {
    let filled = evidence::cells(column, prose.state);
    if filled.len() == column.cells.len() {
        return column.cells.iter().map(|cell| prose.full(cell)).collect();
    }
    // One placeholder for a list has filled the whole column.
    let placeholders = column.cells.iter().flat_map(|cell| evidence::placeholders(cell));
    let used: Vec<_> = placeholders.flat_map(|(_, used)| used).collect();
    let list = column.cells.first().filter(|_| column.cells.len() == 1).map(|cell| cell.trim_matches(['{', '}', ' ']));
    let element = |index: usize| {
        let (expression, filters) = list?.split_at(list?.find('|').unwrap_or(list?.len()));
        let is_name = expression.trim().chars().all(|c| c.is_alphanumeric() || "._".contains(c));
        let (open, close) = if is_name { ("", "") } else { ("(", ")") };
        Some(format!("{open}{}{close}[{index}] {filters}", expression.trim()))
    };
    filled
        .iter()
        .enumerate()
        .map(|(index, cell)| prose.number_as(&used, &element(index).unwrap_or_default(), cell))
        .collect()
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/block.html")]
struct BlockPage {
    frame: Frame,
    id: BlockId,
    section: Section,
    badge: Markup,
    author: Markup,
    view: BlockView,
    review: Vec<Markup>,
    is_supported: bool,
    lacks_auditor: bool,
    /// It has been neither replaced nor removed.
    is_placed: bool,
    claims: Rows,
    /// The kind and text for the form that rewrites it.
    kind: &'static str,
    written: String,
    remove: Action,
}

async fn show(visit: Visit) -> Served<BlockPage> {
    let (block, prose) = (visit.find(&visit.state.blocks)?, Prose::of_manuscript(&visit.state));
    let claims = block.claims.iter().filter_map(|id| visit.state.claims.get(id));
    let (kind, written) = match &block.content {
        Content::Paragraph { text } => ("paragraph", text.clone()),
        Content::Heading { text } => ("heading", text.clone()),
        Content::Title { text } => ("title", text.clone()),
        Content::Keywords { words } => ("keywords", words.join("; ")),
        other => ("json", serde_json::to_string_pretty(other).unwrap_or_default()),
    };
    Ok(BlockPage {
        lacks_auditor: visit.lacks_auditor_for(&block.review),
        frame: Frame::of_project(&visit, "Paper", format!("Block {}", block.id)),
        id: block.id,
        section: block.section,
        badge: Markup::badge(block.review.status),
        author: rows::author(&prose, block.stage),
        view: BlockView::new(&prose, &block),
        review: rows::review(&block.review),
        is_supported: block.review.is_supported(),
        is_placed: visit.state.manuscript().any(|placed| placed.id == block.id),
        claims: Rows::paged(&visit.query, claims, "It cites no claim.", |claim| rows::claim(&prose, claim)),
        kind,
        written,
        remove: Action::new(&visit.base, "remove-block", block.id, "Remove").confirming("Take this out of the paper?"),
    })
}
