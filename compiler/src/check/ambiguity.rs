//! Strings in value fields that could be meant as text or as code. Each test reports what it finds.

use super::Checker;
use crate::Code;
use crate::syntax::document::Node;
use crate::syntax::expression::{self, Form, Parameter, Syntax};
use crate::syntax::template::{self, Text};
use crate::syntax::{excerpt, quoted};

/// A spelling to paste, unless the string is so long that it would swamp the fix.
fn spelling(text: &str, short: &str) -> String {
    quoted(if text.len() <= 200 { text } else { short })
}

impl<'d> Checker<'d, '_> {
    pub(super) fn check_key(&mut self, key: Node) {
        if key.text().contains("${") {
            let fix = r#"For a computed key write the object as "${{[key]: value}}"; for that very text, "${{'${…}': value}}"."#;
            self.report(key.at(), Code::AmbiguousString, "A key is never evaluated, but this one holds `${`.", fix);
        }
    }

    /// `"$dir/$file"`, which would divide.
    pub(super) fn is_joined_names(&mut self, string: Node) -> bool {
        let text = string.text();
        let is_path = |part: &str| {
            let part = part.strip_prefix('$').unwrap_or(part);
            !part.is_empty() && template::leading_path(part) == part
        };
        let joined = template::is_bare_expression(text)
            && memchr::memchr2(b'-', b'/', text.as_bytes()).is_some()
            && text.split(['-', '/']).all(is_path);
        if joined {
            let as_text = spelling(&template::with_names_filled_in(text, |_| true), "${a}/${b}");
            let as_code = spelling(&text.replace('-', " - ").replace('/', " / "), "$a / $b");
            let message = format!("`{}` could be text or arithmetic.", excerpt(text));
            self.report(
                string.at(),
                Code::AmbiguousString,
                message,
                format!("Write {as_text} for text, or {as_code} to compute."),
            );
        }
        joined
    }

    /// `"Hi $name"`, which would not be filled in.
    pub(super) fn mentions_name(&mut self, text: &Text, string: Node) -> bool {
        let Some(&(at, name)) = text.mentions.iter().find(|(_, name)| self.is_visible(name)) else { return false };
        let (whole, short) = (string.text(), format!("…${name}…"));
        let simple = if whole.len() <= 200 && !whole.contains("${") { whole } else { &short };
        let filled = quoted(&template::with_names_filled_in(simple, |name| self.is_visible(name)));
        let escaped = quoted(&simple.replace("$$", "$").replace('$', "$$"));
        let message = format!("`${name}` in the middle of text is not filled in, but `{name}` is a visible name.");
        let fix = format!("Write {filled} for its value, or {escaped} for the text itself.");
        self.report_in(string, at, Code::AmbiguousString, message, fix);
        true
    }

    /// `"range(10)"` or `"i + 1"`, which would not be evaluated.
    pub(super) fn looks_like_code(&mut self, string: Node<'d>) -> bool {
        let text = string.text();
        let bytes = text.as_bytes();
        let has_spaced_operator = bytes.windows(2).any(|pair| pair[1] == b' ' && b"+-*/%=<>&|?".contains(&pair[0]));
        if !has_spaced_operator && !text.trim_end().ends_with(')') {
            return false;
        }
        let Ok(syntax) = expression::parse(text) else { return false };
        let at = syntax.at as usize;
        let spaced = |length: usize| text[..at].ends_with(' ') && text[at + length..].starts_with(' ');
        let shaped_like_code = match &syntax.form {
            Form::Call(name, _) => text[at..].strip_prefix(name).is_some_and(|rest| rest.starts_with('(')),
            Form::Binary(op, _) => spaced(op.spelling().len()),
            Form::Choose(_) => spaced(1),
            _ => false,
        };
        if !shaped_like_code || self.known_names(&syntax, &mut Vec::new()).unwrap_or(0) == 0 {
            return false;
        }
        let as_code = spelling(&format!("${{{text}}}"), "${…}");
        let as_text = spelling(&format!("${{'{}'}}", text.replace('\\', "\\\\").replace('\'', "\\'")), "${'…'}");
        let message = format!("`{}` is text, but reads as code.", excerpt(text));
        self.report(
            string.at(),
            Code::AmbiguousString,
            message,
            format!("Write {as_code} to evaluate it, or {as_text} for the text itself."),
        );
        true
    }

    /// How many names and methods the expression has, if every one of them exists.
    fn known_names<'t>(&self, syntax: &Syntax<'t>, parameters: &mut Vec<&'t str>) -> Option<usize> {
        let outer = parameters.len();
        let mut count = match &syntax.form {
            Form::Name(name) => (self.is_visible(name) || parameters.contains(name)).then_some(1)?,
            Form::Call(name, _) => self.method_exists(name).then_some(1)?,
            Form::Hole(_) => return None,
            Form::Arrow(own, _) => {
                collect_names(own, parameters);
                0
            }
            _ => 0,
        };
        for child in syntax.form.children() {
            count += self.known_names(child, parameters)?;
        }
        parameters.truncate(outer);
        Some(count)
    }
}

fn collect_names<'t>(parameters: &[Parameter<'t>], names: &mut Vec<&'t str>) {
    for parameter in parameters.iter().take(crate::limits::MAX_PARAMS.saturating_sub(names.len())) {
        match parameter {
            Parameter::Name(_, name) => names.push(name),
            Parameter::Unpack(inner) => collect_names(inner, names),
        }
    }
}
