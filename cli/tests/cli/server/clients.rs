//! The official SDKs' clients, each over both transports and with both ways to open a session.

use super::*;

fn converse(interpreter: &str, script: &str, path_variable: &str) {
    let clients = std::env::var("LLMOL_MCP_CLIENTS").expect("run `. scripts/setup/mcp-clients.sh` first");
    let script = format!("{}/tests/cli/server/{script}", env!("CARGO_MANIFEST_DIR"));
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let (server, url) = http::serve(&["--token", "sesame"]);
        for (target, home) in [(env!("CARGO_BIN_EXE_llmol"), &home()), (&url, &server.folder)] {
            let mut client = Command::new(interpreter);
            client
                .args([&script, target, mode])
                .env(path_variable, format!("{clients}/{interpreter}/node_modules:{clients}/{interpreter}"));
            let output = in_home(&mut client, home).env("LLMOL_MCP_ALLOW_RUN", "1").output().unwrap();
            assert!(output.status.success(), "{target} {mode}: {}", String::from_utf8_lossy(&output.stderr));
            let wanted = json!({"version": version, "tools": 16, "spec": "# LLMOL", "prompt": true, "rejected": "Refuted",
                "level": "verified", "value": 2, "progress": true, "after_cancel": true});
            assert_eq!(serde_json::from_slice::<Value>(&output.stdout).unwrap(), wanted, "{target} {mode}");
        }
    }
}

#[test]
fn typescript() {
    converse("node", "client.cjs", "NODE_PATH");
}

#[test]
fn python() {
    converse("python3", "client.py", "PYTHONPATH");
}
