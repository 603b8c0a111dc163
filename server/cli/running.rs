//! The commands that stay until something ends: `serve`, `run` and `demo`.

use std::{
    io::{IsTerminal, Write},
    process::Stdio,
    time::Duration,
};

use anyhow::Result;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    arguments::Serve,
    output::{self, Output, say},
};
use crate::{
    lab::{Command, Lab, Project, Refusal},
    programs::python,
    runtime::{SideRuntime, blocking},
    setup,
    study::{
        record::{Status, StatusChange},
        state::EntryKind,
    },
    text::clip,
    web,
};

const DEFAULT_PORT: u16 = 8350;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);

/// Listens from the moment of the call, for Ctrl-C and SIGTERM.
fn interruption() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

pub async fn serve(lab: &Lab, options: Serve, json: bool) -> Result<()> {
    if options.setup
        && let Err(error) = setup::install(&lab.settings(), &[]).await
    {
        say(&format!("warrant: {error:#}\nThe Lab starts anyway, and shows what is missing."));
    }
    let interrupted = interruption()?;
    let (pages, served) = (SideRuntime::start()?, lab.clone());
    let (host, port) = (options.host.unwrap_or_else(|| "127.0.0.1".to_owned()), options.port.unwrap_or(DEFAULT_PORT));
    let server = pages.run(async move { web::bind(served, &host, port).await }).await??;
    let url = server.url();
    Output::done(json!({"url": url}), format!("The Lab is at {url}")).print(json);
    tokio::spawn(lab.clone().watch_workspace());
    let watcher = lab.clone();
    tokio::spawn(async move { warn_of_missing(&watcher).await });
    if !options.no_open {
        let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
        // With no browser to open, the printed URL serves.
        let _ = tokio::process::Command::new(opener)
            .arg(&url)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn();
    }
    tokio::select! {
        outcome = pages.run(server.run()) => outcome?,
        () = interrupted => Ok(()),
    }
}

async fn warn_of_missing(lab: &Lab) {
    for check in lab.checks().await.iter().filter(|check| check.required && !check.ok) {
        say(&format!("{}: {} {}", check.name, check.detail, check.fix.as_deref().unwrap_or_default()));
    }
}

pub async fn demo(lab: &Lab) -> Result<Output> {
    if let Some(check) = lab.checks().await.iter().find(|check| check.required && !check.ok && check.name != "model") {
        anyhow::bail!(
            "the example needs {}. {} {}",
            check.name,
            check.detail,
            check.fix.as_deref().unwrap_or_default()
        );
    }
    say("The model's replies are scripted. The experiments, the gate and the paper are real.");
    run(lab, &lab.create_demo().await?, None, false).await
}

pub async fn run(lab: &Lab, project: &Project, stages: Option<u32>, waits_out_outages: bool) -> Result<Output> {
    let mut interrupted = std::pin::pin!(interruption()?);
    let settings = lab.settings();
    if let Err(error) = blocking(move || python(&settings)).await {
        say(&format!("Experiments cannot run: {error:#}"));
    }
    let mut progress = Progress {
        next_row: project.state().timeline.len(),
        line: String::new(),
        live: std::io::stderr().is_terminal(),
        waits_out_outages,
    };
    for model in lab.models_of(&project.state()).into_iter().filter(|model| model.pricing.is_open()) {
        say(&format!(
            "{}: {}. Enter its price on the Lab's Setup page, or in WARRANT_MODEL_PRICES.",
            model.name, model.pricing
        ));
    }
    match project.send(Command::Run { stages }).await {
        Err(Refusal::Conflict(_)) if project.state().status.status == Status::Complete => {}
        started => drop(started?),
    }
    let (mut states, mut ticks) = (project.subscribe(), tokio::time::interval(PROGRESS_INTERVAL));
    let has_stopped =
        move |status: &StatusChange| status.status != Status::Running && !(status.outage && waits_out_outages);
    let mut stopped = std::pin::pin!(async move { drop(states.wait_for(|state| has_stopped(&state.status)).await) });
    let mut by_signal = false;
    loop {
        tokio::select! {
            () = &mut stopped => break,
            _ = ticks.tick() => progress.show(project),
            () = &mut interrupted, if !by_signal => {
                by_signal = true;
                // It may have stopped by itself meanwhile.
                let _ = project.send(Command::Pause).await;
            }
        }
    }
    if !by_signal {
        tokio::select! {
            () = lab.finish_commands() => {}
            () = &mut interrupted => {}
        }
    }
    progress.show(project);
    progress.draw(String::new());
    let state = project.state();
    let mut output = output::status(&state);
    if state.paper.is_some() {
        let pdf = project.folder().path("paper/main.pdf").to_string_lossy().into_owned();
        output.text += &format!("\n  paper    {pdf}");
        output.json["pdf"] = pdf.into();
    }
    Ok(Output { ok: matches!(state.status.status, Status::Complete | Status::Exhausted | Status::Paused), ..output })
}

/// A line for each stage and action, and on a terminal one more that shows what is under way.
struct Progress {
    next_row: usize,
    line: String,
    live: bool,
    waits_out_outages: bool,
}

impl Progress {
    fn show(&mut self, project: &Project) {
        let (state, heartbeat) = (project.state(), project.heartbeat());
        let rows = (self.next_row..state.timeline.len()).filter_map(|row| state.timeline.get(row));
        let lines: Vec<String> = rows
            .filter(|entry| entry.kind != EntryKind::ModelCall)
            .map(|entry| crate::text::one_line(&entry.summary))
            .collect();
        self.next_row = state.timeline.len();
        if !lines.is_empty() {
            self.draw(String::new());
            say(&lines.join("\n"));
            if state.status.outage && self.waits_out_outages {
                say("Waiting for the outage to end, at no cost. Ctrl-C pauses the project.");
            }
        }
        let waited = heartbeat.at.as_second() - heartbeat.since.as_second();
        let line = format!(
            "[{}] {} ({waited} s)",
            output::spending(state.spent.usd, state.spent.tokens, state.spent.unpriced_calls),
            clip(&heartbeat.doing, 70)
        );
        if self.live {
            self.draw(line);
        } else if waited > 0 && waited % 30 < 6 && line != self.line {
            say(&line);
            self.line = line;
        }
    }

    fn draw(&mut self, line: String) {
        if self.live && line != self.line {
            // Wrapping is off while the line is drawn, so that it can be taken back.
            let _ = write!(std::io::stderr(), "\r\x1b[K\x1b[?7l{}\x1b[?7h", line.replace(char::is_control, " "));
            self.line = line;
        }
    }
}
