//! A problem as a person reads it: the message, the line of source with a mark, and the fix.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use llmol::{Severity, Source};

use crate::problem::{Place, Problem};

/// Styled with escape codes, which `anstream` strips unless a terminal wants them.
pub fn render<'a>(problem: &Problem, sources: impl IntoIterator<Item = &'a Source>) -> String {
    let level = if problem.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let mut group = Group::with_title(level.primary_title(&problem.message).id(&problem.code));
    if let Some(Place { file, line, column, pointer }) = &problem.place {
        let (line, column) = (*line as usize, *column as usize);
        let source = sources.into_iter().find(|source| source.name == *file);
        group = match source
            .and_then(|source| source.text.trim_start_matches('\u{feff}').lines().nth(line.checked_sub(1)?))
        {
            Some(text) => {
                let whole_line = text.len() - text.trim_start().len()..text.len();
                let is_whole = column == 1 && pointer.is_empty();
                let mark = AnnotationKind::Primary.span(if is_whole { whole_line } else { word_at(text, column) });
                group.element(Snippet::source(text).path(file).line_start(line).annotation(mark))
            }
            None => group.element(Origin::path(file).line(line).char_column(column)),
        };
    }
    Renderer::styled().render(&[group.element(Level::HELP.with_name("fix").message(&problem.fix))])
}

/// The bytes of the character in this column, and of the rest of the name that it begins.
fn word_at(line: &str, column: usize) -> std::ops::Range<usize> {
    let mut rest = line.char_indices().skip(column.saturating_sub(1));
    let start = rest.next().map_or(line.len(), |(at, _)| at);
    let end = rest.find(|&(_, c)| !c.is_alphanumeric() && !"_.@".contains(c)).map_or(line.len(), |(at, _)| at);
    start..end
}
