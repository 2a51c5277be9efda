//! What a string in a value field stands for.

use std::borrow::Cow;

use super::expression::{Parsed, Syntax, parse, parse_embedded};
use super::{leading_name, quoted, starts_name};

pub enum Meaning<'t> {
    Text(Text<'t>),
    /// `"$i + 1"` or `"${i + 1}"`.
    Expression(Syntax<'t>),
    Template(Vec<Part<'t>>),
}

pub enum Part<'t> {
    Text(Text<'t>),
    Expression(Syntax<'t>),
}

#[derive(Default)]
pub struct Text<'t> {
    /// With each `$$` made one `$`.
    pub content: Cow<'t, str>,
    /// Each `$name` in it, with the offset of its `$`. It is text, but may not have been meant so.
    pub mentions: Vec<(u32, &'t str)>,
}

/// Whether the string is an expression without `${…}` around it.
pub fn is_bare_expression(text: &str) -> bool {
    text.strip_prefix('$').is_some_and(|rest| rest.starts_with(starts_name))
}

pub fn read(text: &str) -> Parsed<Meaning<'_>> {
    if is_bare_expression(text) {
        return parse(text).map(Meaning::Expression).map_err(|mut problem| {
            // Where it goes wrong just after its first name, it was probably meant as text.
            let after_name = text.get(1 + leading_path(&text[1..]).len()..problem.at as usize);
            if after_name.is_some_and(|gap| gap.trim().len() <= 1) && text.len() <= 200 {
                let template = quoted(&with_names_filled_in(text, |_| true));
                problem.fix +=
                    &format!(" A string that starts with `$name` is an expression; for text, write {template}.");
            }
            problem
        });
    }
    let (mut parts, mut at) = (Vec::new(), 0);
    loop {
        let run = text_run(text, &mut at);
        if at == text.len() && parts.is_empty() {
            return Ok(Meaning::Text(run));
        }
        if !run.content.is_empty() {
            parts.push(Part::Text(run));
        }
        if at == text.len() {
            return Ok(Meaning::Template(parts));
        }
        let (syntax, end) = parse_embedded(text, at + 2)?;
        if at == 0 && end == text.len() {
            return Ok(Meaning::Expression(syntax));
        }
        parts.push(Part::Expression(syntax));
        at = end;
    }
}

/// Reads literal text up to the next `${` or the end.
fn text_run<'t>(text: &'t str, at: &mut usize) -> Text<'t> {
    let (mut run, mut copied) = (Text::default(), *at);
    loop {
        *at = memchr::memchr(b'$', &text.as_bytes()[*at..]).map_or(text.len(), |found| *at + found);
        match text.as_bytes()[*at..] {
            [] | [_, b'{', ..] => break,
            [_, b'$', ..] => {
                run.content += &text[copied..=*at];
                *at += 2;
                copied = *at;
            }
            _ => {
                let name = leading_name(&text[*at + 1..]);
                run.mentions.extend((!name.is_empty()).then_some((*at as u32, name)));
                *at += 1;
            }
        }
    }
    run.content += &text[copied..*at];
    run
}

/// The name and `.key` steps that `text` starts with.
pub fn leading_path(text: &str) -> &str {
    let mut end = leading_name(text).len();
    while let Some(key) = text[end..].strip_prefix('.').map(leading_name).filter(|key| end > 0 && !key.is_empty()) {
        end += 1 + key.len();
    }
    &text[..end]
}

/// The text with `${…}` around each `$name.key` whose name is `chosen`.
pub fn with_names_filled_in(text: &str, chosen: impl Fn(&str) -> bool) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('$') {
        let path = leading_path(after);
        let kept = if after.starts_with('$') { "$" } else { path };
        filled += before;
        filled +=
            &if !path.is_empty() && chosen(leading_name(path)) { format!("${{{path}}}") } else { format!("${kept}") };
        rest = &after[kept.len()..];
    }
    filled + rest
}
