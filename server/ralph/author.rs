//! `warrant ralph new`: study, draft, refine, launch.

use std::{
    fs,
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result};
use serde_json::json;

use super::{Backend, Report};
use crate::{study::state::constitution, text::decode};

const TEMPLATE: &str = include_str!("../../templates/ralph/constitution.md");
const GUIDE: &str = include_str!("../../templates/ralph/author.md");
const NO_GOAL: &str = "Say what is true when the work is done, in terms that a stranger could check.";

#[derive(clap::Args)]
pub struct Brief {
    /// The file to write; one that exists is checked and refined, never replaced
    #[arg(default_value = constitution::FILE)]
    file: PathBuf,
    /// What is true when the work is done
    #[arg(long)]
    goal: Option<String>,
    /// The coding agent that helps
    #[arg(long, value_enum, default_value = "claude")]
    backend: Backend,
    /// Write the outline and start no agent
    #[arg(long)]
    no_agent: bool,
}

pub fn author(brief: &Brief, for_people: bool) -> Result<Report> {
    let shown = brief.file.display().to_string();
    let file = std::path::absolute(&brief.file)?;
    let folder = file.parent().unwrap_or(Path::new("/"));
    let created = !file.exists();
    if created {
        let title = file.file_stem().unwrap_or_default().to_string_lossy();
        let text = outline(&title, brief.goal.as_deref().unwrap_or(NO_GOAL));
        let written = fs::create_dir_all(folder).and_then(|()| fs::File::create_new(&file)?.write_all(text.as_bytes()));
        written.with_context(|| format!("cannot write {shown}"))?;
    }
    if for_people && !brief.no_agent && std::io::stdin().is_terminal() && std::io::stdout().is_terminal() {
        let guide = GUIDE.replace("{file}", &file.file_name().unwrap_or_default().to_string_lossy());
        let talk = || Command::new(brief.backend.program()).arg(&guide).current_dir(folder).status();
        if let Err(error) = brief.backend.require().and_then(|()| Ok(talk()?)) {
            eprintln!("Going on without an agent: {error:#}");
        }
    }
    let text = decode(&fs::read(&file).with_context(|| format!("cannot read {shown}"))?);
    let problems = constitution::lint(&text);
    let launch = format!("warrant ralph {} --backend {}", quoted(&shown), brief.backend.program());
    let mut lines = vec![format!("{} {shown}.", if created { "Wrote" } else { "Checked" })];
    lines.extend(problems.iter().map(|problem| format!("  {problem}")));
    if constitution::is_open(&text) {
        lines.push(format!("Launch: {launch}"));
    } else {
        lines.push("1. Study: read what exists, and find the commands that would show the work to be done.".into());
        lines.push(
            "2. Draft: describe the finished work under each heading, with no steps and no present state.".into(),
        );
        lines.push("3. Refine: run this command again to have the file checked.".into());
        lines.push(format!("4. Launch: set `status: open`, then run: {launch}"));
    }
    let status = constitution::status(&text);
    let json = json!({"file": shown, "created": created, "status": status, "problems": problems, "launch": launch});
    Ok(Report { text: lines.join("\n"), json })
}

fn outline(title: &str, goal: &str) -> String {
    TEMPLATE.replacen("{goal}", goal.trim(), 1).replacen("{title}", title, 1)
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "./_-".contains(c));
    if is_plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_outline_is_clean_but_cannot_be_launched_unread() {
        let text = outline("port", NO_GOAL);
        assert!(constitution::lint(&text).is_empty());
        assert!(!constitution::is_open(&text));
    }
}
