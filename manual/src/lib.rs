//! The manual's pages and their fenced blocks, for the tests that run them. `docs/extending.md` has the rules.

#![forbid(unsafe_code)]

mod library;

use std::fs;
use std::path::Path;
use std::process::Command;

pub use library::built_library;
use tempfile::TempDir;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));

const PAGES: [&str; 5] = ["README.md", "docs/*.md", "spec/**/*.md", "samples/**/*.md", "fuzz/README.md"];

pub struct Page {
    /// From the root of the repository.
    pub path: String,
    pub text: String,
    pub blocks: Vec<Block>,
}

pub struct Block {
    /// Of its opening fence.
    pub line: usize,
    pub language: String,
    pub text: String,
    /// No `<!-- not run: WHY -->` stands above it.
    pub is_run: bool,
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate lies in the repository")
}

pub fn pages() -> Vec<Page> {
    let root = glob::Pattern::escape(repository().to_str().unwrap());
    let paths = PAGES.iter().flat_map(|pattern| glob::glob(&format!("{root}/{pattern}")).unwrap());
    paths.map(|path| Page::read(&path.unwrap())).collect()
}

impl Page {
    fn read(path: &Path) -> Page {
        let text = fs::read_to_string(path).unwrap();
        let (mut lines, mut above, mut blocks) = (text.lines().zip(1..), "", Vec::new());
        while let Some((current, line)) = lines.next() {
            if let Some((indent, language)) = current.split_once("```").filter(|(indent, _)| indent.trim().is_empty()) {
                let inside = lines.by_ref().map(|(text, _)| text.strip_prefix(indent).unwrap_or(text));
                let text = inside.take_while(|&text| text != "```").flat_map(|text| [text, "\n"]).collect();
                let is_run = !above.trim_start().starts_with("<!-- not run: ");
                blocks.push(Block { line, language: language.to_owned(), text, is_run });
            }
            above = current;
        }
        Page { path: path.strip_prefix(repository()).unwrap().display().to_string(), text, blocks }
    }

    /// The blocks to run, of one language.
    pub fn examples(&self, language: &str) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(move |block| block.is_run && block.language == language)
    }

    /// A folder to run its examples in, with a copy of `samples/` and the files that its blocks name.
    pub fn folder(&self) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(repository().join("samples"))
                .arg(folder.path())
                .status()
                .unwrap()
                .success()
        );
        for (name, block) in self.blocks.iter().filter_map(|block| Some((block.file_name()?, block))) {
            fs::write(folder.path().join(name), &block.text).unwrap();
        }
        folder
    }
}

impl Block {
    /// What a first line such as `// fee.jsonl` or `# llmol.toml` calls it.
    pub fn file_name(&self) -> Option<&str> {
        let (mark, name) = self.text.lines().next()?.split_once(' ')?;
        let is_name = name.contains('.') && !name.ends_with('.') && !name.contains([' ', '/']);
        (matches!(mark, "//" | "#") && is_name).then_some(name)
    }
}
