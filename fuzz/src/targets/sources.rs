//! Targets that read arbitrary text.

use llmol_compiler::{Catalogue, Layout, NoModules, Source, Validator};
use serde_json::json;

use super::compile;
use super::programs::run_every_way;

/// Any text is refused with diagnostics or runs, whether it arrives whole or in pieces, and `fmt` changes nothing of
/// that and is stable. Says whether it ran.
pub fn reader(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let source = |text: &str| Source::new("fuzz.jsonl", text);
    let (catalogue, mut rest) = (Catalogue::default(), &*text);
    let mut validator = Validator::new("fuzz.jsonl", &catalogue, &NoModules);
    while let Some(piece) =
        Some(&rest[..rest.ceil_char_boundary(1 + bytes.len() % 23)]).filter(|piece| !piece.is_empty())
    {
        validator.feed(piece);
        rest = &rest[piece.len()..];
    }
    assert_eq!(
        validator.finish().analysis.diagnostics,
        llmol_compiler::check(source(&text), &catalogue, &NoModules).diagnostics
    );

    let compiled = compile(&text);
    let readable = [llmol_compiler::parse(source(&text)).is_ok(), llmol_compiler::show(source(&text)).is_ok()];
    assert!(compiled.is_err() || readable == [true; 2]);
    for layout in [Layout::Canonical, Layout::Pretty] {
        if let Ok(formatted) = llmol_compiler::format(source(&text), layout) {
            assert_eq!(llmol_compiler::format(source(&formatted), layout).as_ref(), Ok(&formatted));
            assert_eq!(compile(&formatted).is_ok(), compiled.is_ok());
        }
    }
    compiled.map(|program| run_every_way(&text, &program)).is_ok()
}

/// Any text, as an expression over a value of each type, is refused or runs alike in every mode. Says whether it ran.
pub fn expression(bytes: &[u8]) -> bool {
    let values = json!([3, -0.5, "héllo, a string of some length", [1, 2, 3], {"a": [1], "b": {"c": null}}]);
    let names = json!({"op": "let", "name": ["n", "f", "s", "xs", "m"], "value": values});
    let text =
        format!("{names}\n{}", json!({"op": "return", "value": format!("${{{}}}", String::from_utf8_lossy(bytes))}));
    compile(&text).map(|program| run_every_way(&text, &program)).is_ok()
}
