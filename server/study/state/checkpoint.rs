//! `checkpoint.md`: a section for each task that stands yielded, each begun by a line `Task: ...`.

use crate::{
    study::record::{Checkpoint, Task},
    text::one_line,
};

pub const FILE: &str = "checkpoint.md";
const HEADING: &str = "Task: ";

fn heading(task: &Task) -> String {
    format!("{HEADING}{}", one_line(&task.text))
}

/// What the user wrote above the first heading comes first, and concerns every task.
fn sections(text: &str) -> Vec<String> {
    let mut sections = vec![String::new()];
    for line in text.lines() {
        if line.starts_with(HEADING) {
            sections.push(String::new());
        }
        if let Some(last) = sections.last_mut() {
            last.push_str(line);
            last.push('\n');
        }
    }
    sections
}

fn is_of(section: &str, task: &Task) -> bool {
    section.lines().next().is_some_and(|line| one_line(line) == heading(task))
}

/// The file less the sections of the other yielded tasks, so that nothing that the user wrote is missed.
pub fn for_task<'a>(text: &str, task: &Task, yielded: impl Iterator<Item = &'a Checkpoint>) -> String {
    let mut sections = sections(text);
    for other in yielded.filter(|other| heading(&other.task) != heading(task)) {
        sections.retain(|section| !is_of(section, &other.task));
    }
    sections.concat()
}

/// The sections of the `others`, and then where the task stands, unless it is over.
pub fn revised(text: &str, others: &[Checkpoint], task: &Task, standing: Option<&str>) -> String {
    let mut kept = sections(text);
    kept.retain(|section| others.iter().any(|other| is_of(section, &other.task)));
    if let Some(standing) = standing {
        // A model's own line must not pass for a heading.
        let body = format!("\n{standing}").replace(&format!("\n{HEADING}"), &format!("\n {HEADING}"));
        kept.push(format!("{}\n{body}", heading(task)));
    }
    kept.iter().map(|section| format!("{}\n", section.trim_end())).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::study::record::{Focus, Role};

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn each_task_is_shown_its_own_section(standing in "(Task: Read S1\\.|Task: |\n|[a-z ]){0,12}") {
            let [first, second] = ["Read S1.", "Read S2."]
                .map(|text| Checkpoint { task: Task::new(Role::DeepReader, Focus::Plan, text), idle_yields: 0 });
            let text = revised("", &[], &first.task, Some("FIRST"));
            let text = revised(&text, std::slice::from_ref(&first), &second.task, Some(&format!("{standing}\nSECOND")));
            let shown = |own: &Checkpoint| for_task(&text, &own.task, [&first, &second].into_iter());
            prop_assert!(shown(&first).contains("FIRST") && !shown(&first).contains("SECOND"));
            prop_assert!(shown(&second).contains("SECOND") && !shown(&second).contains("FIRST"));
            prop_assert_eq!(revised(&text, std::slice::from_ref(&first), &second.task, None), "Task: Read S1.\n\nFIRST\n");
        }
    }
}
