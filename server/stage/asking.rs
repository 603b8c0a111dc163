//! One reply from the model: reused if it is on record, else bought within the budget and retried within bounds.

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::{Cause, Halt, StageContext, work::Work};
use crate::{
    model::{Answer, Failure, Message, Model, Reply, Request, Trouble, Tuning, Usage},
    study::{
        decide::budget::{self, Shortfall, WantedCall},
        record::{Cap, ModelCall},
        state::RecordedReply,
    },
    text::counted,
};

const ATTEMPTS: u32 = 8;
const ATTEMPTS_WHEN_SILENT: u32 = 3;
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// With less room than this, a reply is not worth asking for.
const LEAST_OUTPUT_TOKENS: u32 = 2048;

pub struct Replied {
    pub reply: Arc<Reply>,
    /// The tokens that the conversation now takes, where the provider says.
    pub tokens: Option<u64>,
    /// The room that the reply had.
    pub granted: u32,
}

pub enum Asked {
    Replied(Replied),
    TooLong(String),
    OverBudget(Shortfall),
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
pub async fn ask(work: &mut Work, request: &Request, bytes: usize, tuning: Tuning) -> Result<Asked, Halt> {
    let hash = fingerprint(&work.model.name, request)?;
    if let Some(RecordedReply { reply, tokens }) = work.recorded_reply(&hash) {
        return Ok(Asked::Replied(Replied { reply, tokens, granted: tuning.max_output }));
    }
    let (mut attempts, mut silences) = (0, 0);
    loop {
        attempts += 1;
        let failure = match call(work, request, &hash, bytes, &tuning).await? {
            Ok(asked) => return Ok(asked),
            Err(failure) => failure,
        };
        work.log("error", None, &failure.message);
        silences += u32::from(failure.trouble == Trouble::Silent);
        match failure.trouble {
            Trouble::ContextTooLong => return Ok(Asked::TooLong(failure.message)),
            Trouble::Busy | Trouble::Silent | Trouble::Broken => {}
            _ => return Err(Halt::lasting(failure.message)),
        }
        if attempts >= ATTEMPTS
            || silences >= ATTEMPTS_WHEN_SILENT
            || failure.retry_after.is_some_and(|wait| wait > LONGEST_WAIT)
        {
            let message = format!("{} failed {}. {}", work.model.name, counted(attempts, "time"), failure.message);
            let wait = failure.retry_after.unwrap_or_default();
            // An address that has never answered is more likely wrong than down.
            let is_there = failure.field.is_none() || work.model.has_answered();
            let is_outage = failure.trouble == Trouble::Busy && !failure.charged && is_there;
            return Err(Halt { message, cause: if is_outage { Cause::Outage(wait) } else { Cause::Passing(wait) } });
        }
        let back_off = Duration::from_millis(125 << attempts).mul_f64(0.75 + fastrand::f64() / 2.0);
        let wait = failure.retry_after.unwrap_or(back_off);
        if failure.trouble == Trouble::Busy {
            work.model.rest_for(wait);
        }
        work.doing(&format!("trying again in {:.1} s. {}", wait.as_secs_f64(), failure.message));
        tokio::time::sleep(wait).await;
    }
}

/// The input is priced as if it were all written to the cache, which is the dearest that it can be.
fn largest_cost(model: &Model, input_tokens: u64, output_tokens: u32) -> Option<f64> {
    model.pricing.cost(&Usage { cache_write: input_tokens, output: output_tokens.into(), ..Usage::default() })
}

async fn call(
    work: &mut Work,
    request: &Request,
    hash: &str,
    bytes: usize,
    tuning: &Tuning,
) -> Result<Result<Asked, Failure>> {
    let (context, model) = (work.context.clone(), work.model.clone());
    // The tools ran while the last charge reached the disk. Nothing more is bought until it is there.
    if let Some(receipt) = work.last_charge.take() {
        receipt.recorded().await?;
    }
    while let Some(rest) = model.rest_left() {
        work.doing(&format!("waiting {:.1} s, because {} is busy", rest.as_secs_f64(), model.name));
        tokio::time::sleep(rest).await;
    }
    if seconds_left(&context) <= 0.0 {
        return Ok(Ok(Asked::OverBudget(Shortfall::out_of_time())));
    }
    let input_tokens = model.most_tokens_in(bytes);
    let cost = |output_tokens| largest_cost(&model, input_tokens, output_tokens);
    let wanted = WantedCall {
        input_tokens,
        usd: cost(0).zip(cost(1_000_000)).map(|(input, with_million)| (input, (with_million - input) / 1e6)),
        output_tokens: tuning.max_output,
        least_output_tokens: tuning.max_output.min(LEAST_OUTPUT_TOKENS),
        may_use_reserve: work.may_use_reserve,
    };
    let priced = |output_tokens: u32| ModelCall {
        model: model.name.clone(),
        request: hash.to_owned(),
        usage: Usage { input: input_tokens, output: output_tokens.into(), ..Usage::default() },
        usd: cost(output_tokens),
        assumed_price: model.pricing.is_assumed(),
        ..work.provenance_of_call()
    };
    let on_wait = || work.doing("waiting for other calls to end, so that no cap can be passed");
    let reservation = match context.meter.reserve(&wanted, priced, on_wait).await? {
        Ok(reservation) => reservation,
        Err(shortfall) => return Ok(Ok(Asked::OverBudget(shortfall))),
    };
    let reserved = reservation.call.clone();
    let tuning = Tuning { max_output: reserved.usage.output as u32, ..tuning.clone() };
    work.doing(&format!("waiting for {}", model.name));
    let (charge, outcome) = tokio::select! {
        answer = model.ask(request, &tuning) => match answer {
            Ok(answer) => {
                if let Some(usage) = answer.usage {
                    model.learn_density(bytes, usage.total() - usage.output);
                }
                for concession in &answer.concessions {
                    work.log("note", None, concession);
                    context.recorder.journal().note(&format!("{}: {concession}", model.name));
                }
                let (reply, tokens) = (Arc::new(answer.reply.clone()), answer.usage.map(|usage| usage.total()));
                let replied = Replied { reply, tokens, granted: tuning.max_output };
                (charge_for_answer(&model, reserved, answer), Ok(Asked::Replied(replied)))
            }
            Err(failure) => (charge_for_failure(&model, reserved, &failure), Err(failure)),
        },
        () = until_time_is_spent(&context) => {
            let error = Some("Cut off at the cap on hours.".to_owned());
            (ModelCall { error, ..reserved }, Ok(Asked::OverBudget(Shortfall::out_of_time())))
        }
    };
    work.last_charge = Some(reservation.charge(charge));
    work.start = None;
    Ok(outcome)
}

fn charge_for_answer(model: &Model, reserved: ModelCall, answer: Answer) -> ModelCall {
    // Some servers state a cost of zero for want of a price.
    let stated = answer.usd.filter(|usd| *usd > 0.0);
    let computed = answer.usage.map_or(reserved.usd, |usage| model.pricing.cost(&usage));
    ModelCall {
        usage: answer.usage.unwrap_or(reserved.usage),
        usd: stated.or(computed).or(answer.usd),
        at_reservation: answer.usage.is_none() && stated.is_none(),
        assumed_price: reserved.assumed_price && stated.is_none(),
        reply: Some(answer.reply),
        ..reserved
    }
}

fn charge_for_failure(model: &Model, reserved: ModelCall, failure: &Failure) -> ModelCall {
    let call = ModelCall { error: Some(failure.message.clone()), ..reserved };
    if let Some(usage) = failure.usage {
        return ModelCall { usage, usd: model.pricing.cost(&usage), at_reservation: false, ..call };
    }
    if failure.charged {
        return call;
    }
    ModelCall { usage: Usage::default(), usd: Some(0.0), at_reservation: false, assumed_price: false, ..call }
}

fn seconds_left(context: &StageContext) -> f64 {
    budget::left(&context.recorder.state(), Cap::Hours) * 3600.0 - context.clock.uncounted_seconds()
}

/// Looks again every second, since the user may change the cap.
async fn until_time_is_spent(context: &StageContext) {
    loop {
        let left = seconds_left(context);
        if left <= 0.0 {
            return;
        }
        tokio::time::sleep(Duration::from_secs_f64(left.min(1.0))).await;
    }
}
