//! Runs the shell examples of each page of the manual, and checks its programs, configs, mocks and links.

use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Failed, Trial};
use llmol_manual::{Block, Page, repository};
use wildmatch::WildMatchPattern;

/// The README's first command builds llmol and runs it. No example builds anything here.
const PRELUDE: &str = r#"exec 2>&1
cargo() { [ "$1 $2 $3" = "run --release --" ] && shift 3 && llmol "$@"; }
"#;
/// Ends the output of a step, and then its exit code.
const SEPARATOR: char = '\x1e';

struct Step {
    line: usize,
    command: String,
    /// Standard output and error together, in which `…` stands for any text. With none, it has to exit 0.
    shown: Option<String>,
}

fn main() {
    let trials = llmol_manual::pages().into_iter().map(|page| Trial::test(page.path.clone(), move || check(&page)));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn check(page: &Page) -> Result<(), Failed> {
    let mut steps = Vec::new();
    for block in &page.blocks {
        let unknown =
            || format!("{}:{}: no test runs `{}`; see docs/extending.md", page.path, block.line, block.language);
        steps.extend(steps_of(page, block).ok_or_else(unknown)?);
    }
    let output = run(&steps, page.folder().path())?;
    let (mut parts, mut faults) = (output.split(SEPARATOR), dead_links(page));
    for Step { line, command, shown } in &steps {
        let (output, exit) = (parts.next().unwrap_or_default(), parts.next().unwrap_or("none"));
        let is_shown = |shown: &String| WildMatchPattern::<'…', '\0'>::new(shown).matches(output);
        if !shown.as_ref().map_or(exit == "0", is_shown) {
            let shown = shown.as_deref().unwrap_or("exit 0\n");
            faults.push(format!(
                "{}:{line}: {command}\nshould give\n{shown}but gave, with exit {exit}\n{output}",
                page.path
            ));
        }
    }
    if faults.is_empty() { Ok(()) } else { Err(faults.join("\n").into()) }
}

fn dead_links(page: &Page) -> Vec<String> {
    let anchor = |heading: &str| {
        heading.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    let is_there = |link: &str| {
        let (own, (file, section)) = (repository().join(&page.path), link.split_once('#').unwrap_or((link, "")));
        let path = if file.is_empty() { own } else { own.with_file_name(file) };
        let text = fs::read_to_string(&path).unwrap_or_default();
        let mut headings = text.lines().filter_map(|line| Some(line.strip_prefix('#')?.split_once(' ')?.1));
        path.exists() && (section.is_empty() || headings.any(|heading| anchor(heading) == section))
    };
    let links = page.text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
    let dead = links.filter(|link| !link.contains([':', ' ']) && !is_there(link));
    dead.map(|link| format!("{}: the link {link} leads nowhere", page.path)).collect()
}

/// None for a language that no test knows.
fn steps_of(page: &Page, block: &Block) -> Option<Vec<Step>> {
    let step = |command: String| Step { line: block.line, command, shown: None };
    Some(match (&*block.language, block.file_name()) {
        // Its flags have to exist all the same, and `--help` is reached only past those.
        _ if !block.is_run => {
            let commands = block.text.lines().filter_map(|line| line.trim_start_matches("$ ").strip_prefix("llmol "));
            let words = commands.filter_map(|line| line.split(['#', '|', '&', '\\']).next());
            words.map(|words| step(format!("llmol {words} --help"))).collect()
        }
        ("console", _) => session(block),
        ("sh", _) => vec![step(format!("set -e\n{}set +e", block.text))],
        ("jsonl", Some(name)) => vec![step(format!("llmol validate {name}"))],
        ("json", Some(name)) if name.ends_with(".mock") => vec![step(format!("llmol validate - --mock {name}"))],
        ("toml", _) => vec![step(format!("cat >.toml <<'END'\n{}END\nllmol validate - --config .toml", block.text))],
        // The tests of the spec and the bindings run these, and the Rust of `docs/` is doctests.
        ("jsonl" | "python" | "c", _) => Vec::new(),
        ("rust", _) if page.path.starts_with("docs/") => Vec::new(),
        ("json" | "text" | "diff", _) => Vec::new(),
        _ => return None,
    })
}

/// `$ ` begins a command, `\` continues it, `> ` is typed into it, and the rest is its output.
fn session(block: &Block) -> Vec<Step> {
    let (mut lines, mut steps) = (block.text.lines().zip(block.line + 1..).peekable(), Vec::new());
    while let Some((first, line)) = lines.next() {
        let mut command = first.strip_prefix("$ ").expect("a console block begins with a command").to_owned();
        while let Some((more, _)) = lines.next_if(|_| command.ends_with('\\')) {
            command = format!("{command}\n{more}");
        }
        let (mut typed, mut shown) = (String::new(), String::new());
        while let Some((text, _)) = lines.next_if(|(text, _)| !text.starts_with("$ ")) {
            match text.strip_prefix("> ") {
                Some(text) => typed.extend([text, "\n"]),
                None => shown.extend([text, "\n"]),
            }
        }
        if !typed.is_empty() {
            command += &format!(" <<'END'\n{typed}END");
        }
        steps.push(Step { line, command, shown: Some(shown) });
    }
    steps
}

/// In one shell, so that a page can keep a variable. Its home is the folder, and it has no model to call.
fn run(steps: &[Step], folder: &Path) -> Result<String, Failed> {
    let script = steps.iter().map(|step| format!("{}\nprintf '{SEPARATOR}%s{SEPARATOR}' $?\n", step.command));
    fs::write(folder.join(".examples"), PRELUDE.to_owned() + &String::from_iter(script))?;
    let binaries = Path::new(env!("CARGO_BIN_EXE_llmol")).parent().unwrap().display();
    let mut shell = Command::new("timeout");
    shell.args(["120", "bash", ".examples"]).current_dir(folder).env_clear().env("HOME", folder);
    shell.env("PATH", format!("{binaries}:{}", std::env::var("PATH")?));
    shell.envs(["LLMOL_Z3", "LLMOL_DOTNET"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    Ok(String::from_utf8(shell.output()?.stdout)?)
}
