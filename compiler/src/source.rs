//! The text of a program and its modules.

use crate::syntax::Problem;
use crate::syntax::document::Document;
use crate::tree::Position;
use crate::{Code, Diagnostic};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// What diagnostics call the file.
    pub name: String,
    pub text: String,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Source {
        Source { name: name.into(), text: text.into() }
    }
}

/// A program that has no file.
impl From<&str> for Source {
    fn from(text: &str) -> Source {
        Source::new("<program>", text)
    }
}

/// The files of a program. They hold the whole syntax tree, so drop them before a long run.
#[derive(Debug, Default)]
pub struct Sources(pub(crate) Vec<Document>);

impl Sources {
    /// The program, then its modules: in the order of [`Position::file`].
    pub fn iter(&self) -> impl Iterator<Item = &Source> {
        self.0.iter().map(|document| &document.source)
    }

    /// The same, without the syntax tree.
    pub fn into_texts(self) -> Vec<Source> {
        self.0.into_iter().map(|document| document.source).collect()
    }

    /// An error at a position of the tree that was checked from these sources.
    pub fn diagnostic(
        &self,
        at: Position,
        code: Code,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Diagnostic {
        let document = &self.0[at.file as usize];
        document.diagnostic(Problem::new(document.offset(at), code, message, fix))
    }
}
