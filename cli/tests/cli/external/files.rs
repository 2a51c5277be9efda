//! `fs`, in a folder that has a granted tree, `in`, and a file beside it.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{BIG, Bench, call};

fn tree(grant: &str, files: &[(&str, &[u8])]) -> Bench {
    let bench = Bench::ungranted("fs").flags(&["--allow", grant]);
    fs::create_dir_all(bench.path("in/sub")).unwrap();
    fs::write(bench.path("private.txt"), "private").unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(bench.path("in").join(name), bytes).unwrap());
    bench
}

fn on(method: &str, path: &str) -> Value {
    call(&format!("fs.{method}"), json!({"path": path}))
}

fn put(method: &str, path: &str, value: impl Into<Value>) -> Value {
    let key = if method.contains('_') { "value" } else { "text" };
    call(&format!("fs.{method}"), json!({"path": path, key: value.into()}))
}

#[test]
fn what_is_written_is_read_back() {
    let rows = json!([{"id": "BIG", "note": "a,\"b\"\né"}]);
    let exact = r#"[{"id":BIG,"note":"a,\"b\"\né"}]"#;
    tree("fs=in", &[]).expect([
        (put("write_json", "in/new/deep/a.json", rows.clone()), "null"),
        (on("read_json", "in/new/deep/a.json"), exact),
        (put("write_jsonl", "in/a.jsonl", rows.clone()), "null"),
        (put("append", "in/a.jsonl", "1.0\n"), "null"),
        (on("read_jsonl", "in/a.jsonl"), &exact.replace(']', ",1.0]")),
        (put("write_csv", "in/a.csv", rows), "null"),
        (on("read_csv", "in/a.csv"), &exact.replace("BIG", "\"BIG\"")),
        (on("list", "in"), r#"["a.csv","a.jsonl","new","sub"]"#),
        (call("fs.list", json!({"path": "in", "glob": "**/*.json"})), r#"["new/deep/a.json"]"#),
        (on("remove", "in/a.csv"), "null"),
        (on("remove", "in/a.csv"), "null"),
        (on("exists", "in/a.csv"), "false"),
        (on("exists", "in/sub/../a.jsonl"), "true"),
    ]);
}

#[test]
fn no_dots_or_link_lead_out_of_the_tree() {
    let bench = tree("fs=in", &[("a.txt", b"a")]);
    fs::create_dir(bench.path("inner")).unwrap();
    for (link, to) in [("file", "../private.txt"), ("up", ".."), ("dangling", "../new.txt"), ("sub/near", "../a.txt")] {
        symlink(to, bench.path("in").join(link)).unwrap();
    }
    symlink(bench.path("private.txt"), bench.path("in/absolute")).unwrap();
    let whole = bench.path("private.txt").display().to_string();
    let outside =
        ["in/../private.txt", &whole, "inner/a", "in/file", "in/absolute", "in/up/private.txt", "in/dangling"];
    let attempts = outside
        .into_iter()
        .flat_map(|path| [on("read", path), on("exists", path), put("write", path, "x"), put("append", path, "x")]);
    let others = [on("list", "in/up"), on("remove", "in/up/private.txt"), put("write", "in/up/new/a.txt", "x")];
    bench.expect(attempts.chain(others).map(|attempt| (attempt, "PermissionDenied: ")));
    bench.expect([
        (on("read", "in/sub/near"), "\"a\""),
        (call("fs.list", json!({"path": "in", "glob": "**/*.txt"})), r#"["a.txt"]"#),
        (call("fs.list", json!({"path": "in", "glob": "../*"})), "InvalidArgument: beneath"),
    ]);
    assert_eq!(fs::read_to_string(whole).unwrap(), "private");
    assert!(["new.txt", "new", "inner/a"].iter().all(|name| !bench.path(name).exists()));
}

#[test]
fn reading_and_writing_are_granted_apart() {
    let (read, write) = (on("read", "in/a.txt"), put("write", "in/a.txt", "b"));
    tree("fs.read=in", &[]).expect_refusal(std::slice::from_ref(&write), 6, "MissingGrant", "--allow fs.write=in");
    tree("fs.write=in", &[]).expect_refusal(std::slice::from_ref(&read), 6, "MissingGrant", "--allow fs.read=in");
    let bench = tree("fs.read=in", &[("a.txt", b"a")]).flags(&["--allow", "fs.write=out"]);
    bench.expect([(write, "PermissionDenied: --allow fs.write"), (read, "\"a\"")]);
}

#[test]
fn a_file_is_replaced_whole_and_keeps_its_rights() {
    let bench = tree("fs=in", &[("a.csv", b"old")]);
    let path = bench.path("in/a.csv");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let reader = fs::File::open(&path).unwrap();
    bench.expect([
        (put("write_csv", "in/a.csv", json!([{"a": 1}, [2]])), "TypeMismatch: "),
        (on("read", "in/a.csv"), "\"old\""),
        (put("write", "in/a.csv", "new"), "null"),
        (on("read", "in/a.csv"), "\"new\""),
        (on("list", "in"), r#"["a.csv","sub"]"#),
    ]);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert_eq!(path.metadata().unwrap().mode() & 0o777, 0o640);
}

#[test]
fn files_as_people_save_them_give_the_same_values() {
    let utf16 = crate::as_powershell_saves("id\tname\n07\tZoë\n8\tBo\n");
    let lines = format!("\u{feff}{BIG}\r\n\r\n \r\n{{}}");
    let sheets: [(&str, &[u8]); 5] = [
        ("clean.csv", "id,name\n07,Zoë\n8,Bo\n".as_bytes()),
        ("windows.csv", "\u{feff}id;name\r\n07;Zoë\r\n;\r\n8;Bo\r\n\r\n".as_bytes()),
        ("titled.csv", "Customers,\n,\nid,name\n07,Zoë\n8,Bo".as_bytes()),
        ("declared.csv", "sep=|\nid|name\n07|Zoë\n8|Bo\n".as_bytes()),
        ("unicode.csv", &utf16),
    ];
    let others = [("a.json", "\u{feff}{\r\n \"a\": 1\r\n}\r\n".as_bytes()), ("a.jsonl", lines.as_bytes())];
    let rows = r#"[{"id":"07","name":"Zoë"},{"id":"8","name":"Bo"}]"#;
    let tables = sheets.iter().map(|(name, _)| (on("read_csv", &format!("in/{name}")), rows));
    let values = [(on("read_json", "in/a.json"), r#"{"a":1}"#), (on("read_jsonl", "in/a.jsonl"), "[BIG,{}]")];
    tree("fs.read=in", &[&sheets[..], &others].concat()).expect(tables.chain(values));
}

#[test]
fn a_legacy_encoding_is_read_by_its_name() {
    let files: [(&str, &[u8]); 2] = [("excel.csv", b"a;b\r\nZo\xeb;5 \x80\r\n"), ("marked", "\u{feff}€".as_bytes())];
    let read = |method, path, encoding| call(method, json!({"path": path, "encoding": encoding}));
    tree("fs.read=in", &files).expect([
        (on("read_csv", "in/excel.csv"), "ParseError: windows-1252"),
        (read("fs.read_csv", "in/excel.csv", "windows-1252"), r#"[{"a":"Zoë","b":"5 €"}]"#),
        (read("fs.read", "in/marked", "windows-1252"), r#""€""#),
        (read("fs.read", "in/marked", "ansi"), "InvalidArgument: no encoding"),
    ]);
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let files: [(&str, &[u8]); 3] = [("latin.csv", b"a\ncaf\xe9\n"), ("a.jsonl", b"1\n{\n"), ("large", &[b'x'; 2000])];
    tree("fs=in", &files).config("[fs]\nmax-file-size = \"1KiB\"").expect([
        (on("read_csv", "in/latin.csv"), "ParseError: line 2 is not UTF-8"),
        (on("read_jsonl", "in/a.jsonl"), "ParseError: line 2"),
        (on("read_json", "in/a.jsonl"), "ParseError: not JSONL"),
        (on("read", "in/large"), "TooLarge: max-file-size"),
        (on("read", "in/none"), "NotFound: in/none"),
        (on("read", "in/sub"), "IoError: a folder"),
        (put("write", "in/large/a", "x"), "IoError: a file stands"),
        (on("remove", "in"), "IoError: must stay"),
    ]);
}

#[test]
fn appended_text_follows_the_mark_of_its_file() {
    tree("fs=in", &[("le", b"\xff\xfea\0"), ("be", b"\xfe\xff\0a")]).expect([
        (put("append", "in/le", "é😀"), "null"),
        (put("append", "in/be", "é😀"), "null"),
        (on("read", "in/le"), r#""aé😀""#),
        (on("read", "in/be"), r#""aé😀""#),
    ]);
}

#[test]
fn a_tilde_is_not_taken_for_a_name() {
    tree("fs=.", &[]).expect([(put("write", "~/a", "x"), "InvalidArgument: home"), (put("write", "~a", "x"), "null")]);
}

#[test]
fn a_short_secret_garbles_no_file() {
    let with =
        |secret| tree("fs=in", &[("a", b"Latest order")]).flags(&["--secret", "TOKEN@a.example"]).env("TOKEN", secret);
    with("test").expect([(on("read", "in/a"), r#""Latest order""#)]);
    with("latest").expect([(on("read", "in/a"), "PermissionDenied: TOKEN")]);
    with("latest order").expect([(on("read", "in/a"), r#""[secret]""#)]);
}
