//! TLS in front of a loopback server, under an authority of its own.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

pub struct Front {
    /// With its port.
    pub host: String,
    folder: TempDir,
    child: Child,
}

impl Front {
    pub fn of(host: &str, demands_certificate: bool) -> Front {
        let (folder, mut command) = (TempDir::new().unwrap(), Command::new("python3"));
        command.args(["-c", include_str!("tls_front.py"), host.rsplit(':').next().unwrap()]);
        command.args(demands_certificate.then_some("mutual")).current_dir(&folder);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let port = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().expect("install OpenSSL 3").unwrap();
        Front { host: format!("127.0.0.1:{port}"), folder, child }
    }

    /// `authority.pem`, `client.pem` or `client.key`.
    pub fn file(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }
}

impl Drop for Front {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}
