//! The commands that act on one project.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{
    arguments::OnProject,
    output::{self, Output, field},
};
use crate::{
    lab::{Command, Project, Upload},
    paper,
    runtime::blocking,
    store::derived,
    study::{record::*, state::constitution},
    text::{counted, decode, join, one_line},
    verify::verify,
};

const MAX_INPUT_BYTES: u64 = 1 << 20;
const PASSAGES: usize = 10;

fn upload(path: PathBuf) -> Upload {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
    Upload { path: std::path::absolute(&path).unwrap_or(path), name }
}

async fn read(path: &Path) -> Result<String> {
    use tokio::io::AsyncReadExt;
    let mut bytes = Vec::new();
    let reading = async { tokio::fs::File::open(path).await?.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes).await };
    reading.await.with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(
        bytes.len() as u64 <= MAX_INPUT_BYTES,
        "{} is larger than 1 MB; put data in the project's data/ folder",
        path.display()
    );
    Ok(decode(&bytes))
}

async fn read_design(path: &Path) -> Result<Design> {
    let invalid = || {
        format!(
            "{} is not a design; it is JSON such as {{\"params\": {{\"n\": 100}}, \"checks\": [\"abs(a - b) < 0.01\"]}}",
            path.display()
        )
    };
    let given: serde_json::Map<String, Value> = serde_json::from_str(&read(path).await?).with_context(invalid)?;
    let known = json!(Design::default());
    for name in given.keys().filter(|name| known.get(name).is_none()) {
        output::say(&format!("{}: the field {name:?} means nothing here, and is ignored.", path.display()));
    }
    serde_path_to_error::deserialize(Value::Object(given.into_iter().filter(|(_, value)| !value.is_null()).collect()))
        .with_context(invalid)
}

pub async fn act(project: &Project, action: OnProject) -> Result<Output> {
    let (folder, state) = (project.folder().clone(), project.state());
    let (command, show): (Command, fn(Value) -> Output) = match action {
        OnProject::Status { .. } => return Ok(output::status(derived::status(&state))),
        OnProject::Claims { .. } => {
            let claims: Vec<Value> = state.claims.values().map(|claim| derived::claim(claim)).collect();
            let lines = claims.iter().map(|claim| output::judged(claim.clone()).text);
            return Ok(Output::done(json!(claims), join(lines, "\n")));
        }
        OnProject::Pause { .. } => (Command::Pause, output::status),
        OnProject::Resume { .. } => (Command::Resume, |status| {
            output::say("It runs while a Lab or `warrant run` is running.");
            output::status(status)
        }),
        OnProject::Cancel { .. } => (Command::Cancel, output::status),
        OnProject::Attach { files, .. } => {
            (Command::Attach { files: files.into_iter().map(upload).collect() }, output::attached)
        }
        OnProject::Data { file, .. } => (Command::AddData { file: upload(file) }, |answer| {
            Output::done(answer.clone(), field(&answer, "path").to_owned())
        }),
        OnProject::Request { title, doi, .. } => {
            (Command::Request { title, doi }, |answer| Output::done(answer.clone(), field(&answer, "id").to_owned()))
        }
        OnProject::Experiment { script, design, .. } => {
            let design = match design {
                Some(path) => read_design(&path).await?,
                None => Design::default(),
            };
            (
                Command::Experiment {
                    code: read(&script).await?,
                    title: upload(script).name,
                    design: Box::new(design),
                    detach: false,
                },
                output::experiment,
            )
        }
        OnProject::Approve { experiment, .. } => (Command::Approve { experiment, script: None }, output::status),
        OnProject::SendBack { experiment, why, .. } => (Command::SendBack { experiment, why }, output::status),
        OnProject::Waive { experiment, .. } => (Command::Waive { experiment }, output::status),
        OnProject::Claim { text, source, quote, check, .. } => {
            if source.len() != quote.len() {
                super::wrong_usage("give one --quote for each --source");
            }
            let quotes = source.into_iter().zip(quote).map(|(source, quote)| Quote { source, quote }).collect();
            (Command::Claim { offer: Offer { text, quotes, checks: check } }, output::judged)
        }
        OnProject::Withdraw { claim, why, .. } => {
            state.supported_blocks_citing(claim).for_each(|block| {
                output::say(&format!(
                    "{} of the {} section cites {claim}, and leaves the paper.",
                    block.id, block.section
                ))
            });
            (why.map_or(Command::Withdraw { claim }, |why| Command::Dispute { claim, why }), output::status)
        }
        OnProject::Write { section, text, replaces, .. } => {
            (Command::Write { section, replaces, content: Content::Paragraph { text } }, output::judged)
        }
        OnProject::Note { text, .. } => (Command::Note { text }, output::status),
        OnProject::Answer { question, text, .. } => (Command::Answer { question, text }, output::status),
        OnProject::Force { phase, .. } => (Command::Force { phase }, output::status),
        OnProject::Set { changes, .. } => {
            let options = state.options.patch_to(&changes.applied_to(Options::clone(&state.options)));
            (Command::SetOptions { options }, output::status)
        }
        OnProject::Render { .. } => {
            if !state.pending_claims.is_empty() {
                let waiting = counted(state.pending_claims.len(), "claim");
                output::say(&format!("Left out until a model has audited them: {waiting}. `warrant run` does that."));
            }
            (Command::Render { wait: true }, |answer| {
                Output::done(
                    answer.clone(),
                    format!("{} ({})", field(&answer, "pdf"), counted(&answer["pages"], "page")),
                )
            })
        }
        OnProject::Find { query, .. } => {
            let source_texts = project.source_texts().clone();
            let passages = blocking(move || source_texts.search(&state, &query.join(" "), PASSAGES)).await;
            let lines = passages
                .iter()
                .map(|passage| format!("{}, {}: {}", passage.source, passage.place(), one_line(&passage.text)));
            return Ok(Output::done(
                json!(passages),
                if passages.is_empty() { "No passage matches.".to_owned() } else { join(lines, "\n\n") },
            ));
        }
        OnProject::Lint { .. } => {
            let found = blocking(move || {
                [
                    constitution::lint(&folder.read_text(constitution::FILE).unwrap_or_default()),
                    paper::lint(&state, &folder),
                ]
                .concat()
            })
            .await;
            let lines = found.iter().map(|reason| format!("{}: {reason}", reason.code));
            return Ok(Output::done(
                json!({"problems": found}),
                if found.is_empty() { "The linters find nothing.".to_owned() } else { join(lines, "\n") },
            ));
        }
        OnProject::Export { out, with_sources, .. } => {
            project.send(Command::Render { wait: true }).await?;
            let (state, zip) = (project.state(), out.to_string_lossy().into_owned());
            let report = verify(&folder, None).await;
            report.problems.iter().for_each(|problem| output::say(&format!("The export will not verify: {problem}")));
            blocking(move || paper::export(&folder, &state, &out, with_sources)).await?;
            return Ok(Output { ok: report.ok, ..Output::done(json!({"zip": zip, "problems": report.problems}), zip) });
        }
    };
    Ok(show(project.send(command).await?))
}
