//! `hub`, on a cache of its own.

use std::fs;
use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::{Value, json};
use tar::EntryType::{self, Link, Regular, Symlink};
use tempfile::TempDir;

use crate::{Ran, command, finish};

const TEXT: &str = r#"{"op":"use","module":"inner/types.jsonl","as":"inner"}
{"op":"let","name":"Words","value":["string"]}
{"op":"def","name":"take","params":[{"name":"words","@type":"Words"},{"name":"n","@type":"number"},{"name":"sep","default":" "}],
  "@type":"string","@hint":{"intent":"The first words."},"body":[{"op":"return","value":"${join(slice(words, 0, n), sep)}"}]}"#;

fn tarball(entries: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for &(path, kind, content) in entries {
        // The library's own setter refuses the paths that these tests are about.
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name.as_mut_slice().write_all(path.as_bytes()).unwrap();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_link_name("..").unwrap();
        header.set_cksum();
        tar.append(&header, content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn package() -> Vec<u8> {
    let junk = ("./text-1.0/._text.jsonl", Regular, &b"\0\xff"[..]);
    tarball(&[
        ("./text-1.0/text.jsonl", Regular, TEXT.as_bytes()),
        ("./text-1.0/inner/types.jsonl", Regular, b""),
        junk,
    ])
}

fn llmol(home: &TempDir, args: &[&str]) -> Ran {
    finish(command(args).env("XDG_CACHE_HOME", home.path().join("cache")).current_dir(home).spawn().unwrap(), "")
}

fn install(home: &TempDir, bytes: &[u8], flags: &[&str]) -> Ran {
    fs::write(home.path().join("text.tar.gz"), bytes).unwrap();
    llmol(home, &[&["hub", "install", "text.tar.gz"], flags].concat())
}

#[test]
fn an_installed_def_is_found_by_signature_and_used_in_a_new_project() {
    let home = &TempDir::new().unwrap();
    assert_eq!(install(home, &package(), &[]).last()["modules"], json!(["inner/types.jsonl", "text.jsonl"]));
    assert_eq!(install(home, &package(), &[]).verdict(), (2, "Usage".into()));
    assert_eq!(install(home, &package(), &["--force"]).exit, 0);
    for (signature, count) in [
        ("array<string>, int -> string", 1),
        ("(int, array<string>) -> _", 1),
        ("_ -> array<string> -> string", 1),
        ("int, array<string>, bool -> string|null", 1),
        ("array<int>, int -> string", 0),
        ("array<string>, int -> int", 0),
        ("-> string", 0),
    ] {
        assert_eq!(
            llmol(home, &["hub", "find", signature]).last()["defs"].as_array().unwrap().len(),
            count,
            "{signature}"
        );
    }
    assert_eq!(llmol(home, &["hub", "find", "strng -> int"]).verdict(), (2, "Usage".into()));

    assert_eq!(llmol(home, &["hub", "scaffold", "app", "--with", "text"]).exit, 0);
    assert_eq!(llmol(home, &["hub", "scaffold", "app"]).verdict(), (2, "Usage".into()));
    let token = llmol(home, &["checkout", "app/main.jsonl", "greet"]).last()["token"].clone();
    let patch = json!({"token": token, "fill": [{"op": "return", "value": "Hello, ${name}"}]});
    fs::write(home.path().join("patch.json"), patch.to_string()).unwrap();
    assert_eq!(llmol(home, &["patch", "app/main.jsonl", "patch.json"]).last()["level"], "verified");
    assert_eq!(llmol(home, &["run", "app/main.jsonl", "--config", "app/llmol.toml"]).last()["value"], "Hello, world");
    let user = r#"{"op":"use","module":"lib/text/text.jsonl","as":"text"} {"op":"return","value":"${text.take(['a','b'], 1)}"}"#;
    fs::write(home.path().join("app/user.jsonl"), user).unwrap();
    assert_eq!(llmol(home, &["run", "app/user.jsonl"]).last()["value"], "a");
}

#[test]
fn a_bad_archive_leaves_nothing_anywhere() {
    let home = &TempDir::new().unwrap();
    install(home, &package(), &[]);
    let (absolute, listed) = (home.path().join("out.jsonl"), || llmol(home, &["hub", "list"]).last());
    let before: Value = listed();
    for (bytes, verdict) in [
        (tarball(&[("../../../../../out.jsonl", Regular, b"")]), (1, "InvalidArchive")),
        (tarball(&[(absolute.to_str().unwrap(), Regular, b"")]), (1, "InvalidArchive")),
        (tarball(&[("up", Symlink, b""), ("up/out.jsonl", Regular, b"")]), (1, "InvalidArchive")),
        (tarball(&[("a.jsonl", Link, b"")]), (1, "InvalidArchive")),
        (tarball(&[("notes.txt", Regular, b"hi")]), (1, "InvalidArchive")),
        (package()[..package().len() - 9].to_vec(), (1, "InvalidArchive")),
        (b"not an archive".repeat(99), (1, "InvalidArchive")),
        (tarball(&[("a.jsonl", Regular, br#"{"op":"nope"}"#)]), (4, "UnknownOp")),
    ] {
        assert_eq!(install(home, &bytes, &["--force"]).verdict(), (verdict.0, verdict.1.into()));
    }
    assert_eq!(install(home, &package(), &["--name", "../up"]).verdict(), (2, "Usage".into()));
    assert!(listed() == before && !absolute.exists());
    assert_eq!(fs::read_dir(home.path().join("cache/llmol/hub")).unwrap().count(), 1);
}
