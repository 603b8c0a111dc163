//! The inner loop: the role calls tools until it ends its stage, or the controller ends it.

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::{
    Cause, Halt,
    asking::{self, Asked, Replied},
    thinking::Thinking,
    tools::{Fault, Toolkit, YIELD},
    work::{Ending, Work},
};
use crate::{
    model::{Message, Model, Reply, Request, ToolCall, ToolResult, Tuning},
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
    bytes_of((u64::from(model.context()) * 6 / 10).min(100_000))
}

/// What a conversation has come to so far.
struct Conversation {
    request: Request,
    /// Its bytes, and the provider's count of its tokens turned into bytes. Dense text has more of the latter.
    size: usize,
    counted: usize,
    /// Only `yield` is accepted from now on.
    is_full: bool,
    malformed: u32,
    fruitless: u32,
    /// Replies in a row that were cut off with nothing but thought.
    overthought: u32,
    earlier_calls: HashSet<Vec<(String, String)>>,
    thinking: Thinking,
}

pub async fn hold(mut work: Work, opening: Opening, toolkit: &'static Toolkit) -> Result<Work, Halt> {
    work.log("system", None, &opening.system);
    work.log("brief", None, &opening.brief);
    let mut conversation = Conversation::open(&work, opening, toolkit);
    for _ in 0..MAX_TURNS {
        let (bytes, tuning) = (conversation.bytes(), conversation.tuning(&work.model));
        let replied = match asking::ask(&mut work, &conversation.request, bytes, tuning).await? {
            Asked::Replied(replied) => replied,
            Asked::TooLong(said) if conversation.request.messages.len() == 1 => {
                let message =
                    format!("Set WARRANT_MODEL_CONTEXT to the server's window. At a stage's first request, {said}");
                return Err(Halt { message, cause: Cause::Window });
            }
            Asked::TooLong(_) => return Ok(yielded(work, "The model found the context too long.")),
            Asked::OverBudget(shortfall) => return Ok(Work { ending: Some(Ending::OverBudget(shortfall)), ..work }),
        };
        work = conversation.take_turn(work, replied, toolkit).await?;
        if work.ending.is_some() {
            return Ok(work);
        }
    }
    Ok(yielded(work, "The stage used all its turns."))
}

impl Conversation {
    fn open(work: &Work, Opening { system, brief }: Opening, toolkit: &Toolkit) -> Self {
        let effort = work.context.services.effort(&work.context.recorder.state(), work.role);
        Self {
            size: system.len() + brief.len() + toolkit.bytes,
            request: Request {
                role: work.role,
                system,
                tools: toolkit.declared.clone(),
                messages: vec![Message::User(brief)],
            },
            counted: 0,
            is_full: false,
            malformed: 0,
            fruitless: 0,
            overthought: 0,
            earlier_calls: HashSet::new(),
            thinking: work.context.thinking.of(&work.model, work.role, effort),
        }
    }

    fn bytes(&self) -> usize {
        self.size.max(self.counted)
    }

    /// The most room that the next reply can have beside the prompt.
    fn output_limit(&self, model: &Model) -> u32 {
        let beside_prompt = model.context().saturating_sub(model.most_tokens_in(self.bytes()) as u32);
        beside_prompt.max(model.usual_output()).min(model.output_limit())
    }

    fn tuning(&self, model: &Model) -> Tuning {
        let max_output = self.thinking.room.min(self.output_limit(model));
        Tuning { max_output, effort: self.thinking.effort.clone(), wants_summary: true }
    }

    /// Answers the reply's calls, and leaves an ending on the work if the stage is over.
    async fn take_turn(&mut self, mut work: Work, replied: Replied, toolkit: &'static Toolkit) -> Result<Work, Halt> {
        let Replied { reply, tokens, granted } = replied;
        work.replies += 1;
        work.log("thinking", None, reply.reasoning.trim());
        work.log("reply", None, reply.text.trim());
        if let Some(refusal) = &reply.refusal {
            work.log("error", None, &format!("The model refused: {refusal}"));
            return Ok(Work { ending: Some(Ending::Refused(clip(refusal, 500))), ..work });
        }
        self.mind_cut(&work, &reply, granted);
        if self.overthought > PATIENCE {
            return Ok(Work { ending: Some(Ending::Overthought), ..work });
        }
        // Thought that was cut off is not sent back.
        let is_dropped = self.overthought > 0;
        let reply = if is_dropped { Arc::new(Reply { cut_off: true, ..Reply::default() }) } else { reply };
        let arguments: usize = reply.calls.iter().map(|call| call.arguments.len() + 60).sum();
        self.size += reply.text.len() + reply.reasoning.len() + arguments;
        work.room = threshold(&work.model).saturating_sub(self.size);

        let (answered, is_full, deltas_before) = (reply.clone(), self.is_full, work.draft.deltas().len());
        let (mut work, (results, complaint)) = work.aside(move |work| answer(work, &answered, toolkit, is_full)).await;
        if let Some(message) = work.disk_fault.take() {
            return Err(Halt { message, cause: Cause::Passing(Duration::ZERO) });
        }
        self.malformed = if complaint.is_some() { self.malformed + 1 } else { 0 };
        if work.ending.is_some() {
            return Ok(work);
        }
        if let Some(complaint) = complaint.as_ref().filter(|_| self.malformed > PATIENCE) {
            return Ok(Work { ending: Some(Ending::Wasted(clip(complaint, 500))), ..work });
        }
        let calls = reply.calls.iter().map(|call| (call.name.clone(), call.arguments.clone())).collect();
        let is_in_vain = work.draft.deltas().len() == deltas_before
            && (!self.earlier_calls.insert(calls) || results.iter().all(|result| result.is_error));
        self.fruitless = if is_in_vain { self.fruitless + 1 } else { 0 };
        if self.fruitless >= FRUITLESS_TURNS {
            return Ok(yielded(work, "The stage went round in circles."));
        }
        let added: usize = results
            .iter()
            .map(|result| result.text.len() + 60 + result.image.as_ref().map_or(0, |_| IMAGE_BYTES))
            .sum();
        self.size += added;
        if self.is_full || self.size > bytes_of((work.model.context() - work.model.usual_output()).into()) {
            return Ok(yielded(work, "The context filled up."));
        }
        if !is_dropped {
            self.counted = tokens.map_or(0, bytes_of).saturating_add(added);
        }
        self.is_full = self.bytes() > threshold(&work.model) && work.role.takes_plan_tasks();
        self.extend(Reply::clone(&reply), results, complaint);
        Ok(work)
    }

    /// Gives the next reply more room or less effort if this one was cut off.
    fn mind_cut(&mut self, work: &Work, reply: &Reply, granted: u32) {
        let is_only_thought = reply.cut_off && reply.calls.is_empty() && reply.text.trim().is_empty();
        self.overthought = if is_only_thought { self.overthought + 1 } else { 0 };
        let limit = self.output_limit(&work.model);
        if reply.cut_off
            && let Some(change) = self.thinking.ease(&work.model, granted, limit, self.overthought)
        {
            let note = format!("A reply was cut off at {granted} tokens, so the {} now has {change}.", work.role);
            work.log("note", None, &note);
            work.context.recorder.journal().note(&note);
            work.context.thinking.keep(&work.model, work.role, &self.thinking);
        }
    }

    fn extend(&mut self, reply: Reply, mut results: Vec<ToolResult>, complaint: Option<String>) {
        let notice = if self.is_full { format!("\n\n{FULL}") } else { String::new() };
        let next = match results.last_mut() {
            Some(last) => {
                last.text += &notice;
                Message::Results(results)
            }
            None => Message::User(complaint.unwrap_or_default() + &notice),
        };
        self.request.messages.extend([Message::Assistant(reply), next]);
    }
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
    let mut complaint = match &reply.unparsed {
 Some(why) => Some(format!("Your tool call could not be read, so nothing was done ({why}). Send it as valid JSON.")),
        None if reply.cut_off => Some(
            "Your reply was cut off at the token limit, so nothing in it was done. Think briefly, and send less at a time.".to_owned(),
        ),
        None if reply.calls.is_empty() => {
            Some("Your reply called no tool. Only tool calls count here; call one.".to_owned())
        }
        None => None,
    };
    if let Some(complaint) = &complaint {
        work.log("error", None, complaint);
    }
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
