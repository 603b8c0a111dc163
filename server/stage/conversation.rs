//! The inner loop: the role calls tools until it ends its stage, or the controller ends it.

use std::{collections::HashSet, time::Duration};

use super::{
    Cause, Halt,
    meter::{self, Asked},
    tools::{Fault, Toolkit, YIELD},
    work::{Ending, Work},
};
use crate::{
    model::{Message, Model, Reply, Request, ToolCall, ToolResult},
    text::clip,
};

const MAX_TURNS: u32 = 30;
const MAX_CALLS_PER_TURN: usize = 24;
/// Malformed replies in a row that are answered with their error. One more wastes the stage.
const PATIENCE: u32 = 2;
/// Turns in a row that record nothing, and are refused or repeat an earlier turn, after which the stage is ended.
const FRUITLESS_TURNS: u32 = 5;
const IMAGE_BYTES: usize = 6000;
const FULL: &str = "Your context is full. Call yield now, and say where the task stands.";

pub struct Opening {
    pub system: String,
    pub brief: String,
}

/// Sizes are kept in bytes, at three and a half a token.
pub fn bytes_of(tokens: u64) -> usize {
    (tokens.saturating_mul(7) / 2) as usize
}

/// The smart zone: 60% of the window, and at most 100k tokens.
pub fn threshold(model: &Model) -> usize {
    bytes_of((u64::from(model.context) * 6 / 10).min(100_000))
}

pub async fn hold(mut work: Work, opening: Opening, toolkit: &'static Toolkit) -> Result<Work, Halt> {
    work.log("system", None, &opening.system);
    work.log("brief", None, &opening.brief);
    let mut size = opening.system.len() + opening.brief.len() + toolkit.bytes;
    let (threshold, window) =
        (threshold(&work.model), bytes_of(work.model.context.saturating_sub(work.model.max_output).into()));
    let messages = vec![Message::User(opening.brief)];
    let mut request = Request {
        role: work.role,
        system: opening.system,
        tools: toolkit.declared.clone(),
        messages,
        max_output: work.model.max_output,
    };
    let (mut malformed, mut fruitless, mut full, mut earlier_calls) = (0, 0, false, HashSet::new());
    let mut counted = 0;
    for _ in 0..MAX_TURNS {
        let (reply, tokens) = match meter::ask(&work, &request, counted.max(size)).await? {
            Asked::Replied(reply, tokens) => (Reply::clone(&reply), tokens),
            Asked::TooLong(said) if request.messages.len() == 1 => {
                let message =
                    format!("Set WARRANT_MODEL_CONTEXT to the server's window. At a stage's first request, {said}");
                return Err(Halt { message, cause: Cause::Window });
            }
            Asked::TooLong(_) => return Ok(yielded(work, "The model found the context too long.")),
            Asked::OverBudget(why) => return Ok(Work { ending: Some(Ending::OverBudget(why)), ..work }),
        };
        work.log("reply", None, format!("{}\n{}", reply.reasoning, reply.text).trim());
        size += reply.text.len()
            + reply.reasoning.len()
            + reply.calls.iter().map(|call| call.arguments.len() + 60).sum::<usize>();
        work.room = threshold.saturating_sub(size);
        let (mut results, complaint);
        let (answered, deltas) = (reply.clone(), work.draft.deltas().len());
        (work, (results, complaint)) = work.aside(move |work| answer(work, &answered, toolkit, full)).await;
        if let Some(message) = work.disk_fault.take() {
            return Err(Halt { message, cause: Cause::Passing(Duration::ZERO) });
        }
        malformed = if complaint.is_some() { malformed + 1 } else { 0 };
        if work.ending.is_some() {
            return Ok(work);
        }
        if let Some(complaint) = complaint.as_ref().filter(|_| malformed > PATIENCE || reply.refusal.is_some()) {
            return Ok(Work { ending: Some(Ending::Wasted(clip(complaint, 500))), ..work });
        }
        let calls: Vec<(String, String)> =
            reply.calls.iter().map(|call| (call.name.clone(), call.arguments.clone())).collect();
        let in_vain = work.draft.deltas().len() == deltas
            && (!earlier_calls.insert(calls) || results.iter().all(|result| result.is_error));
        fruitless = if in_vain { fruitless + 1 } else { 0 };
        if fruitless >= FRUITLESS_TURNS {
            return Ok(yielded(work, "The stage went round in circles."));
        }
        let added: usize = results
            .iter()
            .map(|result| result.text.len() + 60 + result.image.as_ref().map_or(0, |_| IMAGE_BYTES))
            .sum();
        size += added;
        if full || size > window {
            return Ok(yielded(work, "The context filled up."));
        }
        // Dense text takes more tokens than its bytes suggest, and then the provider's count decides.
        counted = tokens.map_or(0, bytes_of).saturating_add(added);
        full = size.max(counted) > threshold && work.role.takes_plan_tasks();
        let notice = if full { format!("\n\n{FULL}") } else { String::new() };
        let next = match results.last_mut() {
            Some(last) => {
                last.text += &notice;
                Message::Results(results)
            }
            None => Message::User(complaint.unwrap_or_default() + &notice),
        };
        request.messages.extend([Message::Assistant(reply), next]);
    }
    Ok(yielded(work, "The stage used all its turns."))
}

/// The checkpoint that the role did not write, from what was recorded.
fn yielded(work: Work, why: &str) -> Work {
    let recorded = if work.draft.deltas().is_empty() {
        "nothing new".to_owned()
    } else {
        clip(&work.draft.deltas().join(", "), 1000)
    };
    Work {
        ending: Some(Ending::Yielded(format!("{why} Recorded so far: {recorded}.\n\nNext step: go on from there."))),
        ..work
    }
}

/// The result of each call, and what was malformed about the reply, if anything.
fn answer(work: &mut Work, reply: &Reply, toolkit: &Toolkit, full: bool) -> (Vec<ToolResult>, Option<String>) {
    let mut complaint = match &reply.refusal {
        Some(refusal) => Some(format!("The model refused: {refusal}")),
        None if reply.cut_off => Some(
            "Your reply was cut off at the token limit, so nothing in it was done. Send less at a time.".to_owned(),
        ),
        None if reply.calls.is_empty() => {
            Some("Your reply called no tool. Only tool calls count here; call one.".to_owned())
        }
        None => None,
    };
    complaint.iter().for_each(|complaint| work.log("error", None, complaint));
    let discarded = complaint.clone();
    let (mut results, mut any_refused) = (Vec::new(), false);
    for (index, call) in reply.calls.iter().enumerate() {
        work.log("call", Some(&call.name), &call.arguments);
        let outcome = match discarded.clone().or_else(|| hindrance(work, call, index, full, any_refused)) {
            Some(why) => Err(Fault::Refused(why)),
            None => toolkit.dispatch(call, work),
        };
        work.tool_calls += 1;
        let is_error = outcome.is_err();
        any_refused |= is_error;
        let text = outcome.unwrap_or_else(|fault| match fault {
            Fault::Malformed(why) => complaint.insert(why).clone(),
            Fault::Refused(why) => why,
        });
        let text = clip(&text, work.room.max(1200));
        work.room = work.room.saturating_sub(text.len());
        work.log(if is_error { "error" } else { "result" }, Some(&call.name), &text);
        results.push(ToolResult { id: call.id.clone(), text, is_error, image: work.image.take() });
    }
    (results, complaint)
}

fn hindrance(work: &Work, call: &ToolCall, index: usize, full: bool, any_refused: bool) -> Option<String> {
    let why = match call.name.as_str() {
        _ if work.ending.is_some() || work.stopped.is_cancelled() => "The stage has ended.",
        YIELD => return None,
        _ if full => FULL,
        _ if index >= MAX_CALLS_PER_TURN => "That is too many calls for one reply.",
        "finish" if any_refused => {
            "Not finished, because a call before this one was refused. Mend it, or call finish again."
        }
        _ => return None,
    };
    Some(why.to_owned())
}
