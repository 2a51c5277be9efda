//! Canned answers, in place of every provider.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use llmol_vm::{BadJson, Failure, Json};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wildmatch::WildMatchPattern;

use crate::{Call, excerpt};

/// `*` stands for any text. `?` is common in URLs, so it stands for itself.
type Wildcard = WildMatchPattern<'*', '\0'>;

/// The values stay text, so that long ints are compared exactly.
type Fields = BTreeMap<String, Json>;

/// The rules of a `--mock` file: JSON objects, usually one a line. The first that fits a call answers it.
#[derive(Debug)]
pub struct Mocks {
    text: String,
    rules: Vec<Rule>,
    /// For a run and a rule with several answers, how many it has given.
    given: Mutex<HashMap<(u128, usize), usize>>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct BadMock {
    pub line: usize,
    pub message: String,
}

#[derive(Debug)]
struct Rule {
    line: usize,
    target: String,
    args: Fields,
    like: Fields,
    /// Never empty. The last one repeats.
    answers: Vec<Answer>,
}

#[derive(Debug)]
struct Answer {
    reply: Result<Json, Failure>,
    delay: Duration,
    sent: bool,
}

/// A rule as it is written, or one of its `answers`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a rule such as {"target":"http.get","value":…}"#)]
struct Written {
    target: Option<String>,
    args: Option<Fields>,
    like: Option<Fields>,
    answers: Option<Vec<Written>>,
    #[serde(default, deserialize_with = "even_if_null")]
    value: Option<Json>,
    error: Option<WrittenError>,
    delay_ms: Option<u32>,
    sent: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "PascalCase", expecting = r#"an error such as {"Kind":"Timeout"}"#)]
struct WrittenError {
    kind: String,
    message: Option<String>,
    #[serde(default)]
    data: Json,
}

fn even_if_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(from).map(Some)
}

impl Mocks {
    pub fn parse(text: &str) -> Result<Mocks, BadMock> {
        let text = text.trim_start_matches('\u{feff}');
        // No JSON string spans lines, so a line that starts so is a comment.
        let uncommented = text.lines().map(|line| if line.trim_start().starts_with("//") { "" } else { line });
        let json = uncommented.collect::<Vec<_>>().join("\n");
        let mut stream = serde_json::Deserializer::from_str(&json).into_iter::<Written>();
        let (mut rules, mut line, mut counted) = (Vec::new(), 1, 0);
        loop {
            let rest = json[stream.byte_offset()..].trim_start();
            line += json[counted..json.len() - rest.len()].matches('\n').count();
            counted = json.len() - rest.len();
            let rule = match stream.next() {
                None => return Ok(Mocks { text: text.to_owned(), rules, given: Mutex::default() }),
                Some(_) if rest.starts_with('[') => Err("write one rule a line, with no array around them".to_owned()),
                Some(Ok(written)) => written.into_rule(line).map_err(str::to_owned),
                Some(Err(why)) if why.is_data() => Err(why.to_string()),
                Some(Err(why)) => Err(BadJson::new(&why, json.as_bytes(), 1, "").to_string()),
            };
            rules.push(rule.map_err(|message| BadMock { line, message })?);
        }
    }

    /// What [`Mocks::parse`] read.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Checks each rule's target, and the arguments that it names, with `params`: those of a method, if it exists.
    pub fn check<'p>(&self, params: impl Fn(&str) -> Option<Vec<&'p str>>) -> Result<(), BadMock> {
        for Rule { line, target, args, like, .. } in &self.rules {
            let bad = |message| BadMock { line: *line, message };
            let params = params(target)
                .ok_or_else(|| bad(format!("no provider has a method `{target}`; `llmol describe` lists them")))?;
            let mut named = [args, like].into_iter().flat_map(Fields::keys);
            if let Some(name) = named.find(|name| !params.contains(&name.as_str())) {
                return Err(bad(format!("`{target}` has no argument `{name}`; it has: {}", params.join(", "))));
            }
        }
        Ok(())
    }

    pub async fn answer(&self, call: &Call) -> Result<Json, Failure> {
        let Some(Answer { reply, delay, sent }) = self.take_answer(call)? else {
            let (target, args) = (call.target(), call.request().args.text());
            let message = format!("no rule of the mock file fits {target} with {}", excerpt(args));
            let data = Json::parse(&format!(r#"{{"target":{},"args":{args}}}"#, Value::from(target)));
            return Err(Failure::new("NoMock", message).with_data(data.expect("both parts are JSON")));
        };
        if !sent {
            call.mark_unsent();
        }
        if !delay.is_zero() {
            tokio::time::sleep(*delay).await;
        }
        reply.clone()
    }

    /// Moves on in a sequence of answers, for a call that a resumed run has had answered before.
    pub fn skip(&self, call: &Call) {
        let _ = self.take_answer(call);
    }

    fn take_answer(&self, call: &Call) -> Result<Option<&Answer>, Failure> {
        let mut rules = self.rules.iter().enumerate().filter(|(_, rule)| rule.target == call.target());
        let args: Fields = call.args()?;
        let is_like = |wanted: &str, found: &str| Wildcard::new(wanted).matches(found);
        let fits =
            |rule: &Rule| has_fields(&args, &rule.args, &|a, b| a == b) && has_fields(&args, &rule.like, &is_like);
        Ok(rules.find(|(_, rule)| fits(rule)).map(|(index, Rule { answers, .. })| match &answers[..] {
            [only] => only,
            _ => {
                let mut given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
                let count = given.entry((call.run(), index)).or_default();
                *count = answers.len().min(*count + 1);
                &answers[*count - 1]
            }
        }))
    }
}

/// Whether `found` has all that `wanted` has. It may have further keys, and a missing key counts as null.
fn has_fields(found: &Fields, wanted: &Fields, texts_agree: &impl Fn(&str, &str) -> bool) -> bool {
    wanted.iter().all(|(key, wanted)| holds(&found.get(key).cloned().unwrap_or_default(), wanted, texts_agree))
}

fn holds(found: &Json, wanted: &Json, texts_agree: &impl Fn(&str, &str) -> bool) -> bool {
    fn both<T: DeserializeOwned>(a: &Json, b: &Json) -> Option<(T, T)> {
        Some((a.decode().ok()?, b.decode().ok()?))
    }
    let has_float = [found, wanted].iter().any(|json| json.text().contains(['.', 'e', 'E']));
    if let Some((wanted, found)) = both::<Fields>(wanted, found) {
        has_fields(&found, &wanted, texts_agree)
    } else if let Some((wanted, found)) = both::<Vec<Json>>(wanted, found) {
        found.len() == wanted.len() && found.iter().zip(&wanted).all(|(a, b)| holds(a, b, texts_agree))
    } else if let Some((wanted, found)) = both::<String>(wanted, found) {
        texts_agree(&wanted, &found)
    } else {
        found == wanted || (has_float && both::<f64>(wanted, found).is_some_and(|(a, b)| a == b))
    }
}

impl Written {
    fn into_rule(mut self, line: usize) -> Result<Rule, &'static str> {
        let target = self.target.take().ok_or(r#"a rule needs a `target`, such as "http.get""#)?;
        let [args, like] = [self.args.take(), self.like.take()].map(Option::unwrap_or_default);
        // This also bounds how deep `holds` recurses.
        if args.values().chain(like.values()).any(|wanted| wanted.decode::<Value>().is_err()) {
            return Err("`args` or `like` nests too deep, or has a number out of range");
        }
        let has_own = self.value.is_some() || self.error.is_some() || self.delay_ms.is_some() || self.sent.is_some();
        let answers = match self.answers.take() {
            None => vec![self.into_answer()?],
            Some(_) if has_own => return Err("put `value`, `error`, `delay_ms` and `sent` inside each of `answers`"),
            Some(answers) if answers.is_empty() => return Err("`answers` is empty"),
            Some(answers) => answers.into_iter().map(Written::into_answer).collect::<Result<_, _>>()?,
        };
        Ok(Rule { line, target, args, like, answers })
    }

    fn into_answer(self) -> Result<Answer, &'static str> {
        if self.target.is_some() || self.args.is_some() || self.like.is_some() || self.answers.is_some() {
            return Err("each of `answers` has only `value` or `error`, `delay_ms` and `sent`");
        }
        let reply = match (self.value, self.error) {
            (Some(value), None) => Ok(value),
            (None, Some(WrittenError { kind, message, data })) => {
                Err(Failure { kind, message: message.unwrap_or_else(|| "a mocked failure".to_owned()), data })
            }
            _ => return Err("an answer needs either `value` or `error`"),
        };
        let delay = Duration::from_millis(self.delay_ms.unwrap_or(0).into());
        Ok(Answer { reply, delay, sent: self.sent.unwrap_or(true) })
    }
}
