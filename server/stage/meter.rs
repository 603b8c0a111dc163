//! Model calls as the ledger sees them: reserved before, charged after, retried within bounds, never bought twice.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::{Cause, Halt, work::Work};
use crate::{
    model::{Failure, Message, Reply, Request, Trouble, Usage},
    runtime::block_in_place,
    store::{folder::Folder, recorder::Recorder},
    study::record::{Budget, Event, ModelCall},
    text::counted,
};

/// Names the call under way, so that it is charged even if the process dies.
const IN_FLIGHT: &str = ".in-flight";
/// Written in place at one length, since truncating or renaming costs more than the call to a local model.
const IN_FLIGHT_BYTES: usize = 1024;
const ATTEMPTS: u32 = 8;
const ATTEMPTS_WHEN_SILENT: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// Fewer than most text needs, so that a reservation errs high.
const BYTES_PER_RESERVED_TOKEN: usize = 3;

#[derive(Clone, Serialize, Deserialize)]
struct InFlight {
    calls_before: u64,
    reservation: ModelCall,
}

/// Holding its lock is the right to call a model, so that two reservations never count on the same money.
pub struct Meter(Mutex<Option<InFlight>>);

pub enum Asked {
    /// With the tokens that the conversation now takes, where the provider says.
    Replied(Arc<Reply>, Option<u64>),
    TooLong(String),
    OverBudget(String),
}

impl Meter {
    /// Blocks.
    pub fn new(folder: &Folder) -> Self {
        Self(Mutex::new(
            std::fs::read(folder.path(IN_FLIGHT)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()),
        ))
    }

    pub async fn settle(&self, recorder: &Recorder) -> Result<()> {
        // Whoever holds the lock has settled already.
        match self.0.try_lock() {
            Ok(mut in_flight) => settle(&mut in_flight, recorder).await,
            Err(_) => Ok(()),
        }
    }
}

async fn settle(in_flight: &mut Option<InFlight>, recorder: &Recorder) -> Result<()> {
    let is_uncharged = |call: &&InFlight| recorder.state().spent.calls == call.calls_before;
    if let Some(InFlight { calls_before, reservation }) = in_flight.as_ref().filter(is_uncharged).cloned() {
        let call = ModelCall {
            error: Some("Cut off before its reply, and charged at its reservation.".to_owned()),
            ..reservation
        };
        recorder
            .commit_if(move |state| Ok((state.spent.calls == calls_before).then(|| Event::ModelCall(Box::new(call)))))
            .await?;
    }
    *in_flight = None;
    Ok(())
}

fn mark(folder: &Folder, in_flight: &InFlight) -> Result<()> {
    let file = std::fs::OpenOptions::new().create(true).write(true).truncate(false).open(folder.path(IN_FLIGHT))?;
    let padded = format!("{:IN_FLIGHT_BYTES$}", serde_json::to_string(in_flight)?);
    Ok(std::os::unix::fs::FileExt::write_all_at(&file, padded.as_bytes(), 0)?)
}

/// Equal for identical requests. A role's tools are fixed, so their names stand for them.
fn fingerprint(model: &str, request: &Request) -> Result<String> {
    let mut hasher = Sha256::new();
    let mut add = |bytes: &[u8]| {
        hasher.update(bytes.len().to_le_bytes());
        hasher.update(bytes);
    };
    [model, &request.system]
        .into_iter()
        .chain(request.tools.iter().map(|tool| tool.name))
        .for_each(|text| add(text.as_bytes()));
    for message in &request.messages {
        match message {
            Message::User(text) => add(text.as_bytes()),
            other => add(&serde_json::to_vec(other)?),
        }
    }
    Ok(hex::encode(hasher.finalize()))
}

/// `bytes` is the size of the request's text.
pub async fn ask(work: &Work, request: &Request, bytes: usize) -> Result<Asked, Halt> {
    let (recorder, model) = (&work.context.recorder, &work.model);
    let hash = fingerprint(&model.name, request)?;
    if let Some(reply) = recorder.state().replies.get(&hash) {
        return Ok(Asked::Replied(reply.clone(), None));
    }
    let usage = Usage {
        input: (bytes / BYTES_PER_RESERVED_TOKEN) as u64,
        output: request.max_output.into(),
        ..Usage::default()
    };
    let reservation = ModelCall {
        stage: work.is_stage.then_some(work.number),
        model: model.name.clone(),
        request: hash,
        usage,
        usd: model.cost(&usage),
        reply: None,
        error: None,
    };
    let (mut attempt, mut silences) = (0, 0);
    loop {
        attempt += 1;
        let failure = match call(work, request, &reservation).await? {
            Ok(asked) => return Ok(asked),
            Err(failure) => failure,
        };
        work.log("error", None, &failure.message);
        silences += u32::from(failure.trouble == Trouble::Silent);
        match failure.trouble {
            Trouble::ContextTooLong => return Ok(Asked::TooLong(failure.message)),
            Trouble::Denied | Trouble::Rejected => return Err(Halt::lasting(failure.message)),
            _ if attempt >= ATTEMPTS
                || silences >= ATTEMPTS_WHEN_SILENT
                || failure.retry_after.is_some_and(|wait| wait > LONGEST_WAIT) =>
            {
                return Err(Halt {
                    message: format!("{} failed {}. {}", model.name, counted(attempt, "time"), failure.message),
                    cause: Cause::Passing(failure.retry_after.unwrap_or_default()),
                });
            }
            _ => {}
        }
        let wait = failure
            .retry_after
            .unwrap_or_else(|| Duration::from_millis(125 << attempt).mul_f64(0.75 + fastrand::f64() / 2.0));
        recorder.journal().doing(format!(
            "Stage {}: trying again in {:.1} s. {}",
            work.number,
            wait.as_secs_f64(),
            failure.message
        ));
        tokio::time::sleep(wait).await;
    }
}

async fn call(work: &Work, request: &Request, reservation: &ModelCall) -> Result<Result<Asked, Failure>> {
    let (recorder, model) = (&work.context.recorder, &work.model);
    let mut in_flight = work.context.meter.0.lock().await;
    settle(&mut in_flight, recorder).await?;
    let state = recorder.state();
    if let Err(why) = Budget::admit(&state, reservation.usage.total(), reservation.usd, work.began.elapsed()) {
        return Ok(Ok(Asked::OverBudget(why)));
    }
    let marker = InFlight { calls_before: state.spent.calls, reservation: reservation.clone() };
    block_in_place(|| mark(recorder.folder(), &marker))?;
    *in_flight = Some(marker);
    recorder.journal().doing(format!("Stage {} ({}): waiting for {}", work.number, work.role, model.name));
    let (charge, outcome) = match model.ask(request).await {
        Ok(answer) => {
            let usage = answer.usage.unwrap_or(reservation.usage);
            let asked = Asked::Replied(Arc::new(answer.reply.clone()), answer.usage.map(|usage| usage.total()));
            (
                ModelCall {
                    usage,
                    // Some servers state a cost of zero for want of a price.
                    usd: answer.usd.filter(|usd| *usd > 0.0).or(model.cost(&usage)).or(answer.usd),
                    reply: Some(answer.reply),
                    ..reservation.clone()
                },
                Ok(asked),
            )
        }
        Err(failure) => {
            let charge = ModelCall { error: Some(failure.message.clone()), ..reservation.clone() };
            (
                if failure.charged { charge } else { ModelCall { usage: Usage::default(), usd: Some(0.0), ..charge } },
                Err(failure),
            )
        }
    };
    // The tools run while the row reaches the disk. No further call is made before `settle` has seen it there.
    recorder.commit_soon(Event::ModelCall(Box::new(charge)));
    Ok(outcome)
}
