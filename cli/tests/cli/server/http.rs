//! Who gets past the door of `llmol serve`.

use std::io::Read;
use std::net::TcpStream;

use super::*;

pub fn serve(flags: &[&str]) -> (Server, String) {
    let mut server = Server::spawn(home(), &[&["serve", "--port", "0"], flags].concat(), "1");
    let url = server.receive()["url"].as_str().unwrap().to_owned();
    (server, url)
}

fn status(url: &str, path: &str, headers: &str, body: &str) -> u16 {
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let host = if headers.contains("\nhost:") { String::new() } else { format!("host: {address}\r\n") };
    let usual = "content-type: application/json\r\naccept: application/json, text/event-stream";
    let request =
        format!("POST {path} HTTP/1.1\r\n{host}{headers}{usual}\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    let (mut stream, mut start) = (TcpStream::connect(address).unwrap(), [0; 12]);
    stream.write_all(request.as_bytes()).and_then(|()| stream.read_exact(&mut start)).unwrap();
    str::from_utf8(&start[9..]).unwrap().parse().unwrap()
}

#[test]
fn the_token_the_host_and_the_origin_are_all_checked() {
    let (_server, url) =
        serve(&["--token", "sesame", "--allowed-host", "box.test", "--allowed-origin", "https://app.test"]);
    assert!(url.starts_with("http://127.0.0.1:"));
    let opening = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello()}).to_string();
    let key = "authorization: Bearer sesame\r\n";
    assert!((400..500).contains(&status(&url, "/mcp", key, "{oops")));
    assert_eq!(status(&url, "/other", key, &opening), 404);
    for (headers, wanted) in [
        (String::new(), 401),
        ("authorization: Bearer sesam\r\n".to_owned(), 401),
        (key.to_owned(), 200),
        (format!("{key}host: box.test\r\norigin: https://app.test\r\n"), 200),
        (format!("{key}host: other.test\r\n"), 403),
        (format!("{key}origin: https://other.test\r\n"), 403),
        (format!("{key}origin: http://localhost:1\r\n"), 403),
        (format!("{key}origin: https://app.test:8443\r\n"), 403),
        (format!("{key}origin: null\r\n"), 403),
    ] {
        assert_eq!(status(&url, "/mcp", &headers, &opening), wanted, "{headers}");
    }
}

#[test]
fn any_other_address_needs_a_token_and_an_empty_one_is_none() {
    for flags in [["--host", "0.0.0.0"], ["--token", ""]] {
        let mut command = command(&[&["serve", "--port", "0"], &flags[..]].concat());
        let ran = crate::finish(in_home(&mut command, &home()).current_dir(".").spawn().unwrap(), "");
        assert!(ran.verdict() == (2, "Usage".into()) && ran.stderr.contains("--token"), "{}", ran.stderr);
    }
}
