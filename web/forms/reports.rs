//! Checks that change nothing. They answer with a message that appears below their button.

use axum::Json;
use serde_json::{Value, json};

use crate::{
    paper,
    runtime::blocking,
    study::record::Reason,
    text::{counted, join},
    web::{fields::Fields, visit::Visit},
};

pub async fn verify(visit: Visit, form: Fields) -> Json<Value> {
    let workbench = form.has("rerun").then(|| visit.lab.workbench());
    let report = crate::verify::verify(visit.project.folder(), workbench).await;
    let mut lines = vec![if report.ok { "Verified.".to_owned() } else { findings(&report.problems) }, report.checked];
    lines.extend(report.notices.iter().map(|notice| format!("Notice: {notice}")));
    lines.extend(report.unchecked.iter().map(|what| format!("Not checked: {what}")));
    Json(json!({"ok": report.ok, "message": lines.join("\n")}))
}

pub async fn lint(visit: Visit) -> Json<Value> {
    let problems = blocking(move || paper::lint(&visit.state, visit.project.folder())).await;
    let message = if problems.is_empty() { "The linters found nothing.".to_owned() } else { findings(&problems) };
    Json(json!({"ok": problems.is_empty(), "message": message}))
}

fn findings(problems: &[Reason]) -> String {
    format!("{}:\n• {}", counted(problems.len(), "problem"), join(problems, "\n• "))
}
