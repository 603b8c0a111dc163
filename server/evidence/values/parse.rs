//! The grammar of expressions, close to Python's.

use super::operator::Operator;
use crate::text::{clip, pattern};

const MAX_BYTES: usize = 500;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Number(f64),
    Percent(f64),
    Name(String),
    Call(Operator, Vec<Expression>),
}

impl Expression {
    fn call(operator: Operator, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Call(operator, arguments.into())
    }

    /// This expression and all inside it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = if let Self::Call(_, arguments) = self { &arguments[..] } else { &[] };
        std::iter::once(self).chain(inner.iter().flat_map(Self::parts)).collect()
    }

    pub fn names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        for part in self.parts() {
            match part {
                Self::Name(name) if !names.contains(&name.as_str()) => names.push(name.as_str()),
                _ => {}
            }
        }
        names
    }
}

pub fn parse(text: &str) -> Result<Expression, String> {
    if text.len() > MAX_BYTES {
        return Err(format!("it is longer than {MAX_BYTES} bytes; compute it in the script"));
    }
    let token = pattern!(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[\p{L}_][\w.]*|\*\*|<=|>=|==|!=|&&|\S");
    let spelled = |token| match token {
        "**" => "^",
        "≤" => "<=",
        "≥" => ">=",
        "−" => "-",
        "×" => "*",
        "=" => "==",
        "&&" | "&" => "and",
        other => other,
    };
    let mut parser =
        Parser { tokens: token.find_iter(text).map(|found| spelled(found.as_str())).collect(), at: 0, depth: 0 };
    let expression = parser.binary(0)?;
    match parser.peek() {
        "" => Ok(expression),
        extra if extra.starts_with(char::is_alphabetic) => Err(format!(
            "{:?} was not expected there; write a number without a unit, in that of the measurement",
            clip(extra, 30)
        )),
        extra => Err(format!("{:?} was not expected there", clip(extra, 30))),
    }
}

struct Parser<'a> {
    tokens: Vec<&'a str>,
    at: usize,
    depth: usize,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a str {
        self.tokens.get(self.at).copied().unwrap_or_default()
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(format!("`{token}` is missing")) }
    }

    fn binary(&mut self, weakest: u8) -> Result<Expression, String> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("it nests deeper than {MAX_DEPTH} levels"));
        }
        let mut left = self.operand()?;
        let mut compared: Option<Expression> = None;
        while let Ok(operator) = self.peek().parse::<Operator>()
            && let Some(level) = operator.precedence()
            && level >= weakest
        {
            self.at += 1;
            let right = self.binary(if operator == Operator::Power { level } else { level + 1 })?;
            let middle = std::mem::replace(&mut compared, operator.is_comparison().then(|| right.clone()));
            left = match middle.filter(|_| operator.is_comparison()) {
                Some(middle)
                    if middle.parts().iter().any(|part| matches!(part, Expression::Call(Operator::And, _))) =>
                {
                    return Err("chained comparisons cannot be nested; join them with `and`".to_owned());
                }
                Some(middle) => Expression::call(Operator::And, [left, Expression::call(operator, [middle, right])]),
                None => Expression::call(operator, [left, right]),
            };
        }
        self.depth -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Result<Expression, String> {
        let token = self.peek();
        self.at += 1;
        let mut operand = match token {
            "" => return Err("it ends too early".to_owned()),
            "not" => return Ok(Expression::call(Operator::Not, [self.binary(3)?])),
            "-" => {
                return Ok(match self.binary(7)? {
                    Expression::Number(number) => Expression::Number(-number),
                    Expression::Percent(number) => Expression::Percent(-number),
                    other => Expression::call(Operator::Negate, [other]),
                });
            }
            "(" => {
                let inner = self.binary(0)?;
                self.expect(")")?;
                inner
            }
            _ if token.starts_with(|c: char| c.is_alphabetic() || c == '_') => self.name_or_call(token)?,
            _ => {
                let number = token.parse().map_err(|_| format!("{token:?} was not expected there"))?;
                if self.eat("%") { Expression::Percent(number) } else { Expression::Number(number) }
            }
        };
        while self.eat("[") {
            operand = Expression::call(Operator::Index, [operand, self.binary(0)?]);
            self.expect("]")?;
        }
        Ok(operand)
    }

    fn name_or_call(&mut self, name: &str) -> Result<Expression, String> {
        if !self.eat("(") {
            return Ok(Expression::Name(name.to_owned()));
        }
        let mut arguments = vec![self.binary(0)?];
        while self.eat(",") {
            arguments.push(self.binary(0)?);
        }
        self.expect(")")?;
        Ok(Expression::call(Operator::function_named(name)?, arguments))
    }
}
