//! Has the engine's model fill holes. It checks each one out and is judged like any other writer.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Acceptance, Checkout, HoleFile, Patched, Reason, Refusal, Result, Submission, Terms};
use crate::{Json, Program};

/// As a program, the call has the engine's endpoint, mocks, secrets and retries.
const ASK: &str = r#"{"op":"use","provider":"llm"}
{"op":"call","target":"llm.chat","args":{"system":"$input.system","messages":"$input.messages","max_tokens":"$input.most"},
 "retry":{"attempts":3,"backoff_ms":1000},"bind":"reply","unwrap":true}
{"op":"return","value":"$reply"}"#;

const TASK: &str = "# Your task\nYou are given one hole of an LLMOL program, as JSON. Write what takes its place, so that its \
    def meets `goal` whenever `precondition` and `path_condition` hold. Use only the names in `scope`, and rely only on \
    the contracts in `defs`. Reply with JSON alone: for a body, an array of statements; for an expression, a string that \
    holds it.";

const MAX_REPLY_TOKENS: u64 = 4096;
const BYTES_PER_TOKEN: usize = 4;

/// What filling one file may take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// For each hole.
    pub attempts: u32,
    /// In and out, for all holes together.
    pub tokens: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget { attempts: 4, tokens: 500_000 }
    }
}

/// One reply of the model, and what came of it.
pub struct Attempt<'a> {
    pub hole: &'a str,
    /// Counts from 1.
    pub number: u32,
    pub outcome: &'a Result<Patched>,
}

#[derive(Debug, Default, Serialize)]
pub struct Filling {
    pub filled: Vec<Acceptance>,
    /// The holes that are left.
    pub holes: Vec<String>,
    pub calls: u32,
    pub tokens: u64,
    /// What ended it early.
    #[serde(skip)]
    pub stopped: Option<Box<Refusal>>,
}

#[derive(Deserialize)]
struct Reply {
    text: String,
    #[serde(default)]
    usage: Value,
}

struct Writer<'a> {
    file: &'a HoleFile,
    ask: Program,
    system: String,
    budget: Budget,
    require_proof: bool,
    filling: Filling,
}

impl HoleFile {
    /// Fills each hole after those that it depends on, passing over those that are checked out. `reference` teaches the
    /// model the language. The engine has to grant `llm`.
    pub fn fill(
        &self,
        reference: &str,
        budget: Budget,
        require_proof: bool,
        mut observe: impl FnMut(Attempt),
    ) -> Result<Filling> {
        let mut tried = BTreeSet::new();
        let mut next = || {
            let sketch = self.sketch()?;
            let order = sketch.survey().order;
            let mut open = order.iter().filter_map(|name| sketch.hole(name).ok());
            Ok::<_, Box<Refusal>>((
                open.find(|hole| tried.insert(sketch.full_name(hole))).map(|it| sketch.full_name(it)),
                order,
            ))
        };
        let (mut hole, holes) = next()?;
        if hole.is_none() {
            return Ok(Filling { holes, ..Filling::default() });
        }
        self.prover()?;
        let ask = self.engine.load(ASK).map_err(|report| {
            let why = report.diagnostics().iter().map(|it| format!("{} {}", it.message, it.fix));
            Refusal::new(Reason::LlmError, Vec::from_iter(why).join(" "))
        })?;
        let system = format!("{reference}\n{TASK}");
        let mut writer = Writer { file: self, ask, system, budget, require_proof, filling: Filling::default() };
        while let Some(name) = hole.filter(|_| writer.filling.stopped.is_none()) {
            writer.filling.stopped = match self.checkout(&name, Terms::default()) {
                Err(taken) if taken.code == Reason::HoleTaken => None,
                checkout => checkout.and_then(|checkout| writer.fill(&checkout, &mut observe)).err(),
            };
            (hole, writer.filling.holes) = next()?;
        }
        Ok(writer.filling)
    }
}

impl Writer<'_> {
    fn fill(&mut self, checkout: &Checkout, observe: &mut impl FnMut(Attempt)) -> Result<()> {
        let is_filled = self.converse(checkout, observe);
        if !matches!(is_filled, Ok(true)) {
            // It may have expired meanwhile.
            let _ = self.file.release(&checkout.token);
        }
        is_filled.map(drop)
    }

    fn converse(
        &mut self,
        Checkout { token, brief, .. }: &Checkout,
        observe: &mut impl FnMut(Attempt),
    ) -> Result<bool> {
        let turn = |role: &str, content: &str| json!({ "role": role, "content": content });
        let mut messages = vec![turn("user", Json::encode(brief).expect("a brief is plain JSON").text())];
        for number in 1..=self.budget.attempts {
            let reply = self.ask(&messages)?;
            let outcome = self.file.patch(&Submission::new(token, fill_in(&reply)), self.require_proof);
            observe(Attempt { hole: &brief.hole.name, number, outcome: &outcome });
            use Reason::{InvalidFill, NeverReturns, Refuted, TestFailed, Unproved};
            match outcome {
                Ok(patched) => {
                    self.filling.filled.push(patched.acceptance);
                    return Ok(true);
                }
                Err(refusal)
                    if matches!(refusal.code, InvalidFill | NeverReturns | Refuted | TestFailed | Unproved) =>
                {
                    messages.extend([
                        turn("assistant", &reply),
                        turn("user", &format!("{refusal}\nWrite the fill again.")),
                    ]);
                }
                Err(refusal) => return Err(refusal),
            }
        }
        Ok(false)
    }

    /// Makes no call whose request alone, by estimate, would pass the budget.
    fn ask(&mut self, messages: &[Value]) -> Result<String> {
        let estimate = |bytes: usize| bytes.div_ceil(BYTES_PER_TOKEN) as u64;
        let request = estimate(self.system.len() + messages.iter().map(|it| it.to_string().len()).sum::<usize>());
        let (spent, budget) = (self.filling.tokens, self.budget.tokens);
        let Some(room) = budget.checked_sub(spent.saturating_add(request)).filter(|&room| room > 0) else {
            let message = format!("{spent} of {budget} tokens are spent, and the next request needs about {request}.");
            return Err(Refusal::new(Reason::BudgetSpent, message));
        };
        let input = json!({ "system": self.system, "messages": messages, "most": room.min(MAX_REPLY_TOKENS) });
        self.filling.calls += 1;
        let Reply { text, usage } =
            self.ask.call(&input).map_err(|why| Refusal::new(Reason::LlmError, format!("The model failed: {why}.")))?;
        let cost = [("input_tokens", request), ("output_tokens", estimate(text.len()))];
        let cost = cost.map(|(count, otherwise)| usage[count].as_u64().unwrap_or(otherwise));
        self.filling.tokens = cost.into_iter().fold(spent, u64::saturating_add);
        Ok(text)
    }
}

/// Models wrap what they are asked for in a fence, in `{"fill":…}`, or in nothing at all.
fn fill_in(reply: &str) -> Json {
    #[derive(Deserialize)]
    struct Wrapped {
        fill: Json,
    }
    let fenced = reply.split("```").nth(1).map(|block| block.split_once('\n').map_or(block, |(_language, code)| code));
    let text = fenced.unwrap_or(reply).trim();
    match Json::parse(text) {
        Ok(json) if text.starts_with('{') => json.decode().map_or(json.clone(), |wrapped: Wrapped| wrapped.fill),
        Ok(json) => json,
        Err(_) => Value::from(text).into(),
    }
}
