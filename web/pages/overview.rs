//! A project at a glance: what it is doing, what it wants from the user, what is new and what it has cost.

use std::collections::HashSet;

use askama::Template;
use askama_web::WebTemplate;
use axum::{Router, routing::get};
use jiff::Timestamp;

use super::files::read_end;
use crate::{
    lab::Lab,
    runtime::blocking,
    study::{record::*, state::State},
    text::{clip, counted, sha256},
    web::{
        view::{Frame, Markup, Plot, Prose, Row, Rows, dollars, duration, grouped, rows, words},
        visit::Visit,
    },
};

/// The most requests, questions or approvals of one kind that are listed here.
const MAX_NEEDS: usize = 3;
const RECENT_STAGES: usize = 5;
const LOG_BYTES: u64 = 12_000;
const LOG_LINES: usize = 80;

pub fn routes() -> Router<Lab> {
    Router::new().route("/projects/{id}", get(overview))
}

#[derive(Template, WebTemplate)]
#[template(path = "pages/overview.html")]
struct OverviewPage {
    frame: Frame,
    question: Markup,
    now: String,
    /// The task of the stage under way.
    task: String,
    pulse: Markup,
    news: Option<Markup>,
    needs: Rows,
    gauges: Vec<Gauge>,
    phases: Vec<PhaseCount>,
    busiest_phase: u32,
    plots: Vec<Plot>,
    recent: Rows,
    /// Newest first.
    log: Vec<LogLine>,
    stages: u32,
    /// The length of the last good PDF.
    paper: Option<String>,
}

struct LogLine {
    /// Lets a scrolled log keep its place as lines arrive.
    key: String,
    /// Empty where the line has no timestamp.
    at: String,
    text: String,
}

fn log_lines(log: &str) -> Vec<LogLine> {
    let mut seen = HashSet::new();
    let line = |line: &str| {
        let stamped = line.split_once(' ').filter(|(at, _)| at.parse::<Timestamp>().is_ok());
        let (at, text) = stamped.unwrap_or(("", line));
        LogLine { key: sha256(line)[..12].to_owned(), at: at.to_owned(), text: text.to_owned() }
    };
    let mut lines: Vec<LogLine> = log.lines().rev().filter(|line| seen.insert(*line)).map(line).collect();
    // Of the lines that count the seconds of one wait, the latest says it all.
    let wait = |line: &LogLine| line.text.rsplit_once(" (for ").map(|(what, _)| what.to_owned());
    lines.dedup_by(|older, newer| wait(older).is_some() && wait(older) == wait(newer));
    lines.truncate(LOG_LINES);
    lines
}

struct Gauge {
    label: &'static str,
    used: String,
    cap: String,
    share: f64,
}

struct PhaseCount {
    name: &'static str,
    label: String,
    count: u32,
    is_latest: bool,
}

async fn overview(visit: Visit) -> OverviewPage {
    let (source_texts, snapshot) = (visit.project.source_texts().clone(), visit.state.clone());
    tokio::task::spawn_blocking(move || source_texts.prepare(&snapshot));
    let folder = visit.project.folder().clone();
    let log = blocking(move || read_end(&folder, "logs/warrant.log", LOG_BYTES)).await;
    let (state, prose) = (&visit.state, Prose::new(&visit.state));
    let latest_phase = state.stages.back().map(|stage| stage.record.assignment.task.phase);
    let count = |phase: &Phase| PhaseCount {
        name: phase.name(),
        label: words(phase.name()),
        count: state.pace.phase_counts[*phase as usize],
        is_latest: latest_phase == Some(*phase),
    };
    let recent = state.stages.iter().rev().take(RECENT_STAGES).map(|stage| rows::stage(&prose, stage));
    let (now, pulse) = activity(&visit);
    OverviewPage {
        frame: Frame::of_project(&visit, "Overview", "Overview"),
        question: prose.short(&state.question, 2_000),
        now,
        task: if state.status.status == Status::Running {
            clip(&visit.project.heartbeat().task, 300)
        } else {
            String::new()
        },
        pulse,
        news: visit.query.text("since").parse().ok().and_then(|row| news(state, &visit.base, row)),
        needs: Rows::all(needs(&visit, &prose), "Nothing is waiting for you."),
        gauges: gauges(state),
        phases: Phase::ALL.iter().map(count).collect(),
        busiest_phase: state.pace.phase_counts.iter().copied().fold(1, u32::max),
        plots: plots(state, &visit.base),
        recent: Rows::all(recent, "No stage has finished yet."),
        log: log_lines(&log),
        stages: state.stage_count(),
        paper: state.paper.as_ref().map(|render| counted(render.pages, "page")),
    }
}

fn activity(visit: &Visit) -> (String, Markup) {
    let change = &visit.state.status;
    if change.status == Status::Running {
        let heartbeat = visit.project.heartbeat();
        let began = Markup::text("Began ").then(Markup::ago(heartbeat.since));
        return (
            clip(&heartbeat.doing, 400),
            began.then(Markup::text(" · heartbeat ")).then(Markup::ago(heartbeat.at)),
        );
    }
    let now = match change.status {
        Status::Draft if visit.lab.model(&visit.state).is_none() => {
            "Connect a model, and it is ready to start.".to_owned()
        }
        Status::Draft => "Ready to start. Refine the constitution under Steer, or add papers first.".to_owned(),
        status if change.reason.starts_with(&words(status.name())) => clip(&change.reason, 2_000),
        status => format!("{}: {}", words(status.name()), clip(&change.reason, 2_000)),
    };
    let last = visit.state.timeline.back().map(|entry| Markup::text("Last change ").then(Markup::ago(entry.at)));
    (now, last.unwrap_or_default())
}

/// What has happened since the browser last showed ledger row `seen`.
fn news(state: &State, base: &str, seen: u64) -> Option<Markup> {
    let known = state.stages.binary_search_by(|stage| stage.row.cmp(&seen)).map_or_else(|at| at, |at| at + 1);
    let before = state.stage(known as u32).map(|stage| stage.totals).unwrap_or_default();
    let (now, stages) = (state.totals(), state.stages.len() - known);
    let gains = [
        (stages, "stage", "stages"),
        (now.supported_claims.saturating_sub(before.supported_claims), "supported claim", "claims?status=supported"),
        (now.sources.saturating_sub(before.sources), "source", "sources"),
        (now.results.saturating_sub(before.results) as usize, "result", "experiments"),
    ];
    let links = gains.into_iter().filter(|(count, ..)| *count > 0).map(|(count, noun, path)| {
        Markup::link(&format!("{base}/{path}"), counted(grouped(count), noun)).then(Markup::text(", "))
    });
    let (usd, tokens) = (dollars(now.usd - before.usd), grouped(now.tokens.saturating_sub(before.tokens)));
    (stages > 0).then(|| links.collect::<Markup>().then(Markup::text(format!("for {usd} and {tokens} tokens."))))
}

fn is_for_user(question: &Question) -> bool {
    question.for_user && question.answer.is_none()
}

pub fn needs_count(state: &State) -> usize {
    asked_count(state)
        + usize::from(matches!(state.status.status, Status::Failed | Status::Stalled | Status::Exhausted))
}

fn asked_count(state: &State) -> usize {
    let open = state.open_experiments.iter().filter_map(|id| state.experiments.get(id));
    state.open_requests().count()
        + state.questions.values().filter(|question| is_for_user(question)).count()
        + open.filter(|experiment| rows::awaits_approval(state, experiment)).count()
}

fn needs(visit: &Visit, prose: &Prose) -> Vec<Row> {
    let state = prose.state;
    let mut needs = Vec::new();
    let open = state.open_experiments.iter().filter_map(|id| state.experiments.get(id));
    let approvals = open.filter(|experiment| rows::awaits_approval(state, experiment));
    needs.extend(approvals.take(MAX_NEEDS).map(|experiment| rows::experiment(prose, experiment)));
    let questions = state.questions.values().rev().filter(|question| is_for_user(question));
    needs.extend(questions.take(MAX_NEEDS).map(|question| rows::question(prose, question)));
    needs.extend(state.open_requests().rev().take(MAX_NEEDS).map(|request| rows::request(prose, request)));
    let unlisted = asked_count(state) - needs.len();
    if unlisted > 0 {
        let lists = [
            ("notebook?view=requests", "requests"),
            ("notebook?view=questions", "questions"),
            ("experiments", "experiments"),
        ];
        let about = lists.map(|(path, label)| Markup::link(&format!("{}/{path}", prose.base), label)).into();
        needs.push(Row { title: Markup::text(format!("{unlisted} more, among:")), about, ..Row::default() });
    }
    faults(visit).into_iter().chain(needs).collect()
}

fn faults(visit: &Visit) -> Vec<Row> {
    let (state, base) = (&visit.state, &visit.base);
    let fault = |text: &str, href: &str, remedy: &str| Row {
        title: Markup::text(format!("{} ", clip(text, 600))).then(Markup::link(href, remedy)),
        badge: Markup::badge("attention"),
        ..Row::default()
    };
    let (status, settings) = (state.status.status, format!("{base}/settings"));
    let mut found = Vec::new();
    match status {
        Status::Failed if state.is_scripted() => {
            found.push(fault("The example’s script has no more replies.", &settings, "Choose a model to go on"))
        }
        Status::Failed => {
            found.push(fault("The run failed. Mend the cause, then resume.", "/setup", "Check the setup"))
        }
        Status::Stalled => found.push(fault("The run made no progress.", &format!("{base}/steer"), "Steer it")),
        Status::Exhausted => found.push(fault("A budget is spent.", &settings, "Raise it to go on")),
        _ => {}
    }
    if let Some(error) = state.last_render.as_ref().and_then(|render| render.error.as_ref()) {
        found.push(fault(&format!("The last render failed: {error}"), &format!("{base}/paper"), "See the paper"));
    }
    for source in uncitable_sources(state).take(MAX_NEEDS) {
        let text = format!("The paper cites {}, whose reference has no author.", source.id);
        found.push(fault(&text, &format!("{base}/sources/{}#correct", source.id), "Correct the record"));
    }
    if matches!(status, Status::Cancelled | Status::Complete) || state.is_scripted() {
        return found;
    }
    match visit.lab.model(state).map(|model| model.price()) {
        None => found.push(fault("No model is connected.", "/setup", "Connect one")),
        Some(None) => {
            found.push(fault("The model’s price is unknown, so only the token cap applies.", "/setup", "Enter it"))
        }
        Some(Some(_)) => {}
    }
    let troubles = visit.lab.providers().health();
    found.extend(troubles.iter().map(|trouble| fault(&format!("{}: {trouble}", trouble.code), "/setup", "Details")));
    found
}

/// A model cannot make up a reference, so only the user can complete one that a file did not give.
fn uncitable_sources(state: &State) -> impl Iterator<Item = &Source> {
    let cited = state.sources_of_supported_claims();
    let sources = cited.into_iter().filter_map(|id| state.sources.get(&id)).map(AsRef::as_ref);
    sources.filter(|source: &&Source| source.record.authors.is_empty() && !state.is_scripted())
}

fn gauges(state: &State) -> Vec<Gauge> {
    let (budget, spent) = (&state.options.budget, state.spent);
    let gauge = |label: &'static str, used: f64, cap: f64, show: fn(f64) -> String| Gauge {
        label,
        used: show(used),
        cap: show(cap),
        share: if cap > 0.0 { (used / cap).min(1.0) } else { 0.0 },
    };
    let mut gauges = vec![
        gauge("Stages", f64::from(state.stage_count()), f64::from(budget.max_stages), grouped),
        gauge("Money", spent.usd, budget.max_usd, dollars),
        gauge("Tokens", spent.tokens as f64, budget.token_cap() as f64, grouped),
    ];
    gauges.extend(budget.max_hours.map(|hours| gauge("Time", spent.seconds, hours * 3600.0, duration)));
    gauges
}

fn plots(state: &State, base: &str) -> Vec<Plot> {
    let page = |path: &str| format!("{base}/{path}");
    vec![
        Plot::new(
            state,
            "Supported claims",
            page("claims?status=supported"),
            |sum| sum.supported_claims as f64,
            grouped,
        ),
        Plot::new(state, "Sources found", page("sources"), |sum| sum.sources as f64, grouped),
        Plot::new(state, "Results", page("experiments"), |sum| f64::from(sum.results), grouped),
        if state.spent.usd > 0.0 {
            Plot::new(state, "Cost", page("stages"), |sum| sum.usd, dollars)
        } else {
            Plot::new(state, "Cost in tokens", page("stages"), |sum| sum.tokens as f64, grouped)
        },
    ]
}
