//! An HTTP server that records each request, and can keep back or fail its answer.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use serde_json::json;

#[derive(Clone)]
pub struct Server {
    pub address: SocketAddr,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// The path and the idempotency key of each request.
    seen: Vec<(String, String)>,
    held: HashSet<String>,
    failing: HashSet<String>,
    connections: usize,
}

impl Server {
    pub fn start() -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { address: listener.local_addr().unwrap(), state: Arc::default() };
        let shared = server.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = shared.clone();
                server.state().connections += 1;
                thread::spawn(move || {
                    server.serve(stream);
                    server.state().connections -= 1;
                });
            }
        });
        server
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Answers with the request's body if it has one, else with its path, its count and its `Authorization`.
    fn serve(&self, stream: TcpStream) -> Option<()> {
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> =
            reader.by_ref().lines().map_while(|line| line.ok().filter(|line| !line.is_empty())).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let path = head.first()?.split(' ').nth(1)?;
        let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body).ok()?;
        self.state().seen.push((path.to_owned(), header("idempotency-key").unwrap_or_default().to_owned()));
        let echo = json!({"path": path, "count": self.count(path), "auth": header("authorization")});
        self.wait_until(|| !self.state().held.contains(path));
        let body = if body.is_empty() { echo.to_string() } else { String::from_utf8(body).unwrap() };
        let status = if self.state().failing.contains(path) { "403 Forbidden" } else { "200 OK" };
        let head = format!("HTTP/1.1 {status}\r\nconnection: close\r\ncontent-type: application/json");
        (&stream).write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes()).ok()
    }

    /// Waits until all that a killed client had sent is on record. Connections are accepted in order.
    pub fn settle(&self) {
        let mut last = TcpStream::connect(self.address).unwrap();
        last.shutdown(Shutdown::Write).unwrap();
        last.read_to_end(&mut Vec::new()).unwrap();
        self.wait_until(|| self.state().connections == 0);
    }

    pub fn hold(&self, path: &str) {
        self.state().held.insert(path.to_owned());
    }

    pub fn fail(&self, path: &str) {
        self.state().failing.insert(path.to_owned());
    }

    /// Answers `path` at once and well again.
    pub fn release(&self, path: &str) {
        self.state().held.remove(path);
        self.state().failing.remove(path);
    }

    pub fn paths(&self) -> Vec<String> {
        self.state().seen.iter().map(|(path, _)| path.clone()).collect()
    }

    pub fn keys(&self, path: &str) -> Vec<String> {
        self.state().seen.iter().filter(|(seen, _)| seen == path).map(|(_, key)| key.clone()).collect()
    }

    pub fn count(&self, path: &str) -> usize {
        self.keys(path).len()
    }

    /// Gives up in the end, so that a broken test does not hang.
    #[track_caller]
    pub fn wait_until(&self, mut condition: impl FnMut() -> bool) {
        let met = (0..30_000).inspect(|_| thread::sleep(Duration::from_millis(1))).any(|_| condition());
        assert!(met, "it never happened; the server saw {:?}", self.paths());
    }
}
