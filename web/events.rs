//! Server-sent events. A stream reads snapshots at its client's pace, so a stuck client slows nobody.

use std::{collections::BTreeMap, convert::Infallible, time::Duration};

use axum::{
    Router,
    extract::State,
    http::HeaderMap,
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
    routing::get,
};
use futures_util::{Stream, StreamExt, stream};
use serde_json::json;

use super::{
    Served,
    guard::text,
    visit::{Visit, version},
};
use crate::lab::{Lab, Refusal};

/// The shortest and longest time between two messages to browsers.
const SOONEST: Duration = Duration::from_millis(250);
const LATEST: Duration = Duration::from_secs(5);

pub fn routes() -> Router<Lab> {
    Router::new().route("/api/v1/projects/{id}/events", get(rows)).route("/api/v1/live", get(versions))
}

fn respond(lab: &Lab, events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let opening = stream::iter([Event::default().comment("connected")]);
    let events = opening.chain(events).take_until(lab.closing().cancelled_owned()).map(Ok::<Event, Infallible>);
    // The header asks a reverse proxy not to hold events back.
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default())).into_response()
}

/// One event for each ledger row after `Last-Event-ID` or `?after=`; without either, for every row.
async fn rows(visit: Visit, headers: HeaderMap) -> Served<Response> {
    let invalid = |_| Refusal::Invalid("Last-Event-ID must be the number of a ledger row.".to_owned());
    let last = match text(&headers, "last-event-id").filter(|id| !id.is_empty()) {
        Some(id) => Some(id.trim().parse::<usize>().map_err(invalid)?),
        None => visit.query.optional::<usize>("after")?,
    };
    let first = last.map_or(0, |row| row.saturating_add(1)).min(visit.state.timeline.len());
    let events = stream::unfold((visit.project.subscribe(), first), |(mut states, row)| async move {
        loop {
            let entry = states.borrow_and_update().timeline.get(row).cloned();
            if let Some(entry) = entry {
                let event = Event::default().id(entry.row.to_string()).data(json!(entry).to_string());
                return Some((event, (states, row + 1)));
            }
            states.changed().await.ok()?;
        }
    });
    Ok(respond(&visit.lab, events))
}

/// The one stream that all tabs of a browser share. Each message maps every project to its version, so none needs
/// replaying: a tab that sees a version other than its own fetches its page again.
async fn versions(State(lab): State<Lab>) -> Response {
    let events = stream::unfold((lab.clone(), lab.changes(), false), |(lab, mut changes, has_begun)| async move {
        if has_begun {
            tokio::time::sleep(SOONEST).await;
            let _ = tokio::time::timeout(LATEST, changes.changed()).await;
        }
        let mut versions = BTreeMap::new();
        for (id, opened) in lab.list().await {
            versions.insert(id, opened.as_ref().map(version).unwrap_or_default());
        }
        Some((Event::default().data(json!(versions).to_string()), (lab, changes, true)))
    });
    respond(&lab, events)
}
