//! One tiny real call with a tool, which shows that a connection works and names the field at fault if not.

use std::time::Duration;

use serde_json::json;

use super::{Failure, Message, Model, Request, Tool, Trouble, Tuning, ollama};
use crate::{
    settings::Field,
    study::record::{Cap, Role},
    text::{counted, join},
};

const OUTPUT_TOKENS: u32 = 1024;
/// A local model may have to be loaded first.
const PATIENCE: Duration = Duration::from_secs(180);
const NAMES_SHOWN: usize = 12;

pub struct Probed {
    /// None where the server reports no usage.
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
    pub called_tool: bool,
    /// Why the server could not read the call that the model wrote.
    pub unparsed: Option<String>,
}

impl std::fmt::Display for Probed {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let tokens =
            self.tokens.map_or_else(|| "an unreported number of tokens".to_owned(), |count| counted(count, "token"));
        let cost =
            self.usd.map_or_else(|| "has no known cost".to_owned(), |usd| format!("cost {}", Cap::Money.amount(usd)));
        write!(f, "A test call took {tokens} and {cost}.")?;
        if let Some(cause) = &self.unparsed {
            write!(
                f,
                " The server could not read the model's tool call ({cause}), so it may be too weak for a study."
            )?;
        } else if !self.called_tool {
            f.write_str(" The model answered but called no tool, so it may be too weak for a study.")?;
        }
        Ok(())
    }
}

impl Model {
    /// Checks the address and the key, without spending anything.
    pub async fn check_connection(&self) -> Result<(), Failure> {
        let listed = self.protocol.describe().await?.listed;
        // Other servers answer to names that they do not list.
        match self.unlisted(listed.as_deref()).filter(|_| self.name.starts_with("ollama/")) {
            Some(fault) => Err(Failure::new(Trouble::Rejected, fault).blaming(Field::Model)),
            None => Ok(()),
        }
    }

    pub async fn probe(&self) -> Result<Probed, Failure> {
        let description = self.protocol.describe().await?;
        let listed = description.listed.clone();
        let _ = self.learned.description.set(description);
        let model = self.clone().with_what_is_known();
        let schema = json!({"type": "object", "properties": {"ready": {"type": "boolean"}}, "required": ["ready"]});
        let request = Request {
            role: Role::Scout,
            system: "This is a test of the connection.".to_owned(),
            tools: vec![Tool { name: "report", description: "Report that you are ready.", schema }].into(),
            messages: vec![Message::User("Call the tool report.".to_owned())],
        };
        let tuning = Tuning {
            max_output: OUTPUT_TOKENS.min(model.output_limit()),
            effort: Some("low".into()),
            wants_summary: true,
        };
        let outcome = tokio::time::timeout(PATIENCE, model.ask(&request, &tuning)).await;
        let answer = outcome.unwrap_or_else(|_| Err(Failure::silent(PATIENCE)));
        let answer = answer.map_err(|failure| self.blame(failure, listed.as_deref()))?;
        if let Some(reason) = answer.reply.refusal {
            let message =
                format!("the model refused the test call ({reason}); check its content filter, or choose another");
            return Err(Failure::new(Trouble::Refused, message).blaming(Field::Model));
        }
        Ok(Probed {
            tokens: answer.usage.map(|usage| usage.total()),
            usd: answer.usd.filter(|usd| *usd > 0.0).or(answer.usage.and_then(|usage| model.pricing.cost(&usage))),
            called_tool: !answer.reply.calls.is_empty(),
            unparsed: answer.reply.unparsed,
        })
    }

    /// What to say if the server lists its models, and this one is not among them.
    fn unlisted(&self, listed: Option<&[String]>) -> Option<String> {
        let (provider, name) = self.name.split_once('/')?;
        let listed = listed.filter(|listed| !listed.iter().any(|other| ollama::is_named(other, name)))?;
        let others = if listed.is_empty() { "none".to_owned() } else { join(listed.iter().take(NAMES_SHOWN), ", ") };
        let advice =
            if provider == "ollama" { format!("run `ollama pull {name}`") } else { "choose one of those".to_owned() };
        Some(format!("the server has no model {name} (it has {others}); {advice}"))
    }

    /// A server that lists its models is at the right address, so its 404 is about the model.
    fn blame(&self, failure: Failure, listed: Option<&[String]>) -> Failure {
        if failure.trouble != Trouble::Rejected {
            return failure;
        }
        match (failure.field, self.unlisted(listed)) {
            (None | Some(Field::Model | Field::Url), Some(fault)) => {
                Failure::new(Trouble::Rejected, format!("{fault}. At the test call, {failure}")).blaming(Field::Model)
            }
            (None, None) => failure.blaming(Field::Model),
            (Some(_), _) => failure,
        }
    }
}
