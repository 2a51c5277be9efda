//! A loopback HTTP server that answers with the bytes that a test gives it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

pub struct Site {
    /// With its port.
    pub host: String,
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
    connections: Arc<Mutex<Vec<Weak<TcpStream>>>>,
}

#[derive(Clone)]
pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: String,
    /// The client's port, which tells its connections apart.
    pub port: u16,
    /// How many requests for the same target are on record before this one.
    pub repeats: usize,
}

impl Request {
    pub fn method(&self) -> &str {
        self.head.split(' ').next().unwrap()
    }

    /// The path and the query.
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

pub fn response(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (headers, body) = (String::from_iter(headers.iter().map(|header| format!("{header}\r\n"))), body.as_ref());
    [format!("HTTP/1.1 {status} X\r\n{headers}content-length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// An answer that never comes.
pub fn silence() -> Vec<u8> {
    loop {
        thread::park();
    }
}

impl Site {
    /// A connection is closed after an empty answer, and after one that says `connection: close`.
    pub fn answering(answer: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Site {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let host = listener.local_addr().unwrap().to_string();
        let site = Site { url: format!("http://{host}"), host, seen: Arc::default(), connections: Arc::default() };
        let (shared, connections) = (Arc::new((answer, site.seen.clone())), site.connections.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten().map(Arc::new) {
                connections.lock().unwrap().push(Arc::downgrade(&stream));
                let shared = shared.clone();
                thread::spawn(move || serve(&stream, &shared.0, &shared.1));
            }
        });
        site
    }

    /// As a server does with connections that have been idle.
    pub fn hang_up(&self) {
        let connections = self.connections.lock().unwrap();
        connections.iter().filter_map(Weak::upgrade).for_each(|stream| stream.shutdown(Shutdown::Both).unwrap());
    }

    /// Takes them off the record.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

fn serve(mut stream: &TcpStream, answer: impl Fn(&Request) -> Vec<u8>, seen: &Mutex<Vec<Request>>) -> Option<()> {
    let (port, mut reader) = (stream.peer_addr().ok()?.port(), BufReader::new(stream));
    loop {
        let mut request = Request { head: String::new(), body: String::new(), port, repeats: 0 };
        while reader.read_line(&mut request.head).ok().filter(|&length| length > 0)? > 2 {}
        let length = request.header("content-length").map_or(0, |length| length.parse().unwrap());
        reader.by_ref().take(length).read_to_string(&mut request.body).ok()?;
        {
            let mut seen = seen.lock().unwrap();
            request.repeats = seen.iter().filter(|earlier| earlier.target() == request.target()).count();
            seen.push(request.clone());
        }
        let bytes = answer(&request);
        stream.write_all(&bytes).ok()?;
        if bytes.is_empty() || String::from_utf8_lossy(&bytes).contains("connection: close") {
            return None;
        }
    }
}
