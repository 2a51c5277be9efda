//! `http`, against servers on loopback.

use std::collections::HashSet;
use std::io::Write;
use std::net::TcpListener;
use std::time::{Duration, Instant, SystemTime};

use flate2::write::GzEncoder;
use serde_json::{Value, json};

use super::site::{Request, Site, response, silence};
use super::{BIG, Bench, call, with};
use crate::tls::Front;
use crate::{Ran, finish};

const JSON: &str = "content-type: application/json";
const TOKEN: &str = "s3cr3t/to+ken=";

impl Site {
    fn granted(&self) -> Bench {
        Bench::ungranted("http").flags(&["--allow", &format!("http={}", self.host)])
    }

    fn trusted(&self) -> Bench {
        self.granted().flags(&["--secret", &format!("TOKEN@{}", self.host)]).env("TOKEN", TOKEN)
    }

    fn call(&self, method: &str, path: &str, args: Value) -> Value {
        call(&format!("http.{method}"), with(json!({"url": format!("{}{path}", self.url)}), args))
    }

    fn get(&self, path: &str) -> Value {
        self.call("get", path, json!({}))
    }

    fn post(&self, path: &str) -> Value {
        self.call("post", path, json!({"json": {"cents": 5}}))
    }

    fn targets(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.target().to_owned()).collect()
    }
}

fn signed() -> Value {
    json!({"headers": {"Authorization": {"secret": "TOKEN", "prefix": "Bearer "}}})
}

fn retried(call: Value) -> Value {
    with(call, json!({"retry": {"attempts": 3, "backoff_ms": 1}}))
}

fn redirect(status: u16, to: &str) -> Vec<u8> {
    response(status, &[&format!("location: {to}")], "")
}

/// The value of an empty 200.
const EMPTY: &str = r#"{"status":200,"headers":{"content-length":"0"},"body":"","links":{}}"#;

fn empty(_: &Request) -> Vec<u8> {
    response(200, &[], "")
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    response(200, &["content-encoding: gzip"], encoder.finish().unwrap())
}

#[test]
fn values_in_a_query_header_or_body_stay_text() {
    let (site, odd) = (Site::answering(empty), "a&b=c #é+%");
    site.granted().expect([
        (site.call("get", "/q?x=1", json!({"query": {"t": odd, "id": "BIG", "k": [1, true], "no": null}})), EMPTY),
        (site.call("post", "/form", json!({"form": {"t": odd}, "headers": {"X-N": 7, "X-No": null}})), EMPTY),
        (site.call("put", "/json", json!({"json": ["BIG", 1.5777777777770001]})), EMPTY),
        (site.call("patch", "/text", json!({"body": odd, "headers": {"Idempotency-Key": "mine"}})), EMPTY),
        (site.call("get", "/", json!({"headers": {"X-A": "1\r\nX-B: 2"}})), "InvalidArgument: line break"),
        (site.call("get", "/", json!({"headers": {"Host": "other"}})), "InvalidArgument: leave it out"),
        (site.call("post", "/", json!({"body": "a", "json": 1})), "InvalidArgument: one body"),
        (call("http.get", json!({"url": "file:///a.txt"})), "InvalidArgument: is not a URL"),
    ]);
    let [query, form, exact, text] = &site.requests()[..] else { panic!("four requests leave") };
    let escaped = "t=a%26b%3Dc+%23%C3%A9%2B%25";
    let pairs = HashSet::from_iter(query.target().split('&'));
    assert_eq!(pairs, HashSet::from(["/q?x=1", escaped, &format!("id={BIG}"), "k=1", "k=true"]));
    assert_eq!((&*form.body, form.header("x-n"), form.header("x-no")), (escaped, Some("7"), None));
    assert_eq!(exact.body, format!("[{BIG},1.5777777777770001]"));
    assert_eq!((exact.method(), exact.header("content-type")), ("PUT", Some("application/json")));
    assert_eq!((&*text.body, text.header("idempotency-key")), (odd, Some("mine")));
    assert!([form, exact, text].iter().all(|request| request.port == query.port), "one connection serves all");
}

#[test]
fn a_body_is_decoded_and_its_ints_are_exact() {
    let site = Site::answering(|request| match request.target() {
        "/json" => response(200, &[JSON], format!("\u{feff}{{\n\"id\": {BIG}}}")),
        "/gzip" => gzip(b"[1.0]"),
        "/latin" => response(200, &["content-type: text/plain; charset=iso-8859-1"], b"caf\xe9"),
        "/digits" => response(200, &["content-type: text/plain"], "007"),
        _ => response(200, &[JSON], "{broken"),
    });
    let bodies = [&format!(r#""body":{{"id":{BIG}}}"#), r#""body":[1.0]"#, "\"café\"", "\"007\"", "\"{broken\""];
    let calls = ["/json", "/gzip", "/latin", "/digits", "/broken"].map(|path| site.get(path));
    for ((found, _), body) in site.granted().outcomes(&calls).iter().zip(bodies) {
        assert!(found.contains(body), "{found} lacks {body}");
    }
}

#[test]
fn what_browsers_take_is_taken() {
    let site = Site::answering(|request| match request.target() {
        "/half" => response(200, &[JSON], r#"["a\ud83d","\uDE00\ud83d\ude00","\\ud83d"]"#),
        "/coding" => response(200, &["content-encoding: UTF-8"], "plain"),
        "/brotli" => response(200, &["content-encoding: br"], "x"),
        "/folded" => response(200, &["x-long: a", " b"], ""),
        "/cookies" => response(200, &["set-cookie: a=1"; 200], "many"),
        _ => response(200, &[&format!("x-coding: {}", request.header("accept-encoding").unwrap())], ""),
    });
    let (calls, wanted): (Vec<_>, Vec<_>) = [
        (site.get("/half"), r#"["a�","�😀","\\ud83d"]"#),
        (site.get("/coding"), r#""body":"plain""#),
        (site.get("/brotli"), "not gzip or deflate"),
        (site.get("/folded"), r#""x-long":"a b""#),
        (site.get("/cookies"), r#""body":"many""#),
        (site.call("head", "/", json!({})), r#""x-coding":"identity""#),
        (site.call("get", "/", json!({"headers": {"Range": "bytes=5-"}})), r#""x-coding":"identity""#),
    ]
    .into_iter()
    .unzip();
    for ((found, _), wanted) in site.granted().outcomes(&calls).iter().zip(wanted) {
        assert!(found.contains(wanted), "{found} lacks {wanted}");
    }
}

#[test]
fn a_connection_that_was_closed_between_runs_is_not_used() {
    let site = Site::answering(empty);
    let bench = site.granted().env("LLMOL_MCP_ALLOW_RUN", "1");
    let mut server = crate::server::Server::of(bench.command(&["mcp"]));
    for _ in 0..3 {
        let result = server.call("run", json!({"source": bench.program(&[site.post("/pay")])}));
        assert_eq!(result["status"], "completed");
        site.hang_up();
    }
    assert_eq!(site.requests().len(), 3);
}

#[test]
fn https_trusts_only_a_known_authority_for_the_right_name() {
    let site = Site::answering(empty);
    let front = Front::of(&site.host, false);
    let bench = || Bench::ungranted("http").flags(&["--allow", "http=127.0.0.1,localhost"]);
    let post = |host: &str| call("http.post", json!({"url": format!("https://{host}/")}));
    bench().expect([(post(&front.host), "NetworkError: SSL_CERT_FILE")]);
    bench().env("SSL_CERT_FILE", front.file("authority.pem")).expect([
        (post(&front.host), EMPTY),
        (post(&front.host.replace("127.0.0.1", "localhost")), "NetworkError: not valid for name"),
    ]);
    assert_eq!(site.requests().len(), 1);
}

#[test]
fn whatever_a_server_does_wrong_is_a_typed_failure() {
    let site = Site::answering(|request| match request.target() {
        "/missing" => response(404, &[JSON, "X-Why: a", "X-Why: b"], r#"{"error":"no such order"}"#),
        "/large" => response(200, &[], [b'x'; 2000]),
        "/inflates" => gzip(&[b'x'; 50_000]),
        "/cut" => b"HTTP/1.1 200 X\r\nconnection: close\r\ncontent-length: 9\r\n\r\nabc".to_vec(),
        "/babble" => b"hello\r\n\r\n".to_vec(),
        "/circle" => redirect(302, "/circle"),
        _ => silence(),
    });
    let errors = site.granted().config("[http]\nmax-response-size = \"1KiB\"").expect([
        (site.get("/missing"), "HttpError: no such order"),
        (site.get("/large"), "TooLarge: max-response-size"),
        (site.get("/inflates"), "TooLarge: max-response-size"),
        (site.get("/cut"), "NetworkError: no complete answer"),
        (site.get("/babble"), "NetworkError: no complete answer"),
        (site.get("/circle"), "TooManyRedirects: over 10"),
        (with(site.get("/silent"), json!({"timeout_ms": 50})), "Timeout: 50 ms"),
    ]);
    let data = &errors[0]["Data"];
    assert_eq!(
        json!([data["status"], data["headers"]["x-why"], data["body"]["error"]]),
        json!([404, "a, b", "no such order"])
    );
    site.granted().config("[http]\ntimeout = \"50ms\"").expect([(site.get("/silent"), "Timeout: timeout_ms")]);
}

#[test]
fn a_write_that_may_have_happened_is_sent_once() {
    let site = Site::answering(|request| match request.target() {
        "/silent" => silence(),
        "/dropped" => Vec::new(),
        "/redirected" => redirect(303, "/404"),
        target => response(target[1..].parse().unwrap(), &[], ""),
    });
    let errors = site.granted().expect([
        (with(retried(site.post("/silent")), json!({"timeout_ms": 1000})), "InDoubt: "),
        (retried(site.post("/dropped")), "InDoubt: "),
        (retried(site.post("/502")), "InDoubt: "),
        (retried(site.post("/redirected")), "InDoubt: "),
        (retried(site.post("/400")), "HttpError: 400"),
        (retried(site.post("/524")), "InDoubt: 524"),
        (retried(site.post("/501")), "HttpError: 501"),
    ]);
    let causes = Vec::from_iter(errors[..3].iter().map(|error| &error["Data"]["Kind"]));
    assert_eq!(causes, ["Timeout", "NetworkError", "HttpError"]);
    assert_eq!(site.targets(), ["/silent", "/dropped", "/502", "/redirected", "/404", "/400", "/524", "/501"]);
}

#[test]
fn a_write_that_never_left_is_not_in_doubt() {
    // The port of a client's end is ours for as long as the test lasts, and nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let host = client.local_addr().unwrap();
    let post = retried(call("http.post", json!({"url": format!("http://{host}/pay")})));
    let bench = Bench::ungranted("http").flags(&["--allow", &format!("http={host}")]);
    bench.expect([(post, "NetworkError: cannot connect")]);
}

#[test]
fn what_is_safe_to_repeat_is_retried_under_one_key() {
    let site = Site::answering(|request| match (request.target(), request.repeats) {
        ("/read" | "/idempotent", 0) => Vec::new(),
        ("/read" | "/idempotent", 1) => response(502, &[], ""),
        ("/refused", 0) => response(429, &[], ""),
        _ => empty(request),
    });
    site.granted().expect([
        (retried(site.get("/read")), EMPTY),
        (with(retried(site.post("/idempotent")), json!({"idempotent": true})), EMPTY),
        (retried(site.post("/refused")), EMPTY),
    ]);
    let requests = site.requests();
    let keys = Vec::from_iter(requests.iter().map(|request| request.header("idempotency-key")));
    assert_eq!(keys, [None, None, None, keys[3], keys[3], keys[3], keys[6], keys[6]]);
    assert!(keys[3].is_some() && keys[6].is_some() && keys[3] != keys[6]);
}

#[test]
fn retry_after_is_honoured_as_seconds_and_as_a_date() {
    let site = Site::answering(|request| {
        let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2));
        let wait = format!("retry-after: {}", if request.target() == "/date" { &date } else { "1" });
        if request.repeats == 0 { response(503, &[&wait], "") } else { empty(request) }
    });
    for path in ["/seconds", "/date"] {
        let start = Instant::now();
        site.granted().expect([(retried(site.get(path)), EMPTY)]);
        assert!(start.elapsed() >= Duration::from_secs(1), "{path}");
    }
}

#[test]
fn each_request_and_redirect_is_checked_against_the_grants() {
    let other = Site::answering(empty);
    let elsewhere = other.url.clone();
    let site = Site::answering(move |request| match request.target() {
        "/away" => redirect(302, &elsewhere),
        "/file" => redirect(302, "file:///a.txt"),
        "/moved" => redirect(307, "/here"),
        "/done" => redirect(303, "/here"),
        _ => empty(request),
    });
    let needs = format!("PermissionDenied: --allow http={}", other.host);
    site.granted().expect([
        (other.get("/"), &*needs),
        (other.post("/"), &needs),
        (site.get("/away"), &needs),
        (site.get("/file"), "PermissionDenied: other than an http"),
        (site.post("/moved"), EMPTY),
        (site.post("/done"), EMPTY),
    ]);
    let arrived = site.requests().into_iter().filter(|request| request.target() == "/here");
    let arrived = Vec::from_iter(arrived.map(|request| format!("{} {}", request.method(), request.body)));
    assert_eq!(arrived, [r#"POST {"cents":5}"#, "GET "]);

    let by_name = call("http.get", json!({"url": other.url.replace("127.0.0.1", "localhost")}));
    let refusal = "PermissionDenied: not public";
    Bench::new("http").expect([(other.get("/"), refusal), (by_name, refusal)]);
    assert_eq!(other.requests().len(), 0);
}

#[test]
fn a_secret_goes_to_its_own_host_alone() {
    let other = Site::answering(empty);
    let elsewhere = other.url.clone();
    let site = Site::answering(move |request| match request.target() {
        "/away" => redirect(307, &elsewhere),
        "/leak" => redirect(302, &format!("{elsewhere}/?t={TOKEN}")),
        "/moved" => redirect(302, "/here"),
        _ => empty(request),
    });
    site.trusted().flags(&["--allow", &format!("http={}", other.host)]).expect([
        (site.call("get", "/moved", signed()), EMPTY),
        (site.call("get", "/away", signed()), EMPTY),
        (site.call("get", "/leak", signed()), "PermissionDenied: with a secret in the URL"),
        (other.call("get", "/", signed()), "PermissionDenied: --secret TOKEN@"),
        (site.call("get", "/", json!({"query": {"t": {"secret": "TOKEN"}}})), "InvalidArgument: only in `headers`"),
    ]);
    let bearer = format!("Bearer {TOKEN}");
    assert_eq!(site.requests().iter().filter(|request| request.header("authorization") == Some(&bearer)).count(), 4);
    let [arrived] = &other.requests()[..] else { panic!("only the plain redirect arrives") };
    assert!(!arrived.head.contains(TOKEN));
    site.trusted().env("TOKEN", " ").expect_refusal(&[site.call("get", "/", signed())], 6, "MissingGrant", "TOKEN");
}

#[test]
fn a_secret_that_is_echoed_is_never_shown() {
    let site = Site::answering(|request| {
        let said = request.header("authorization").unwrap();
        let body = format!(r#"{{"{said}":["{}","s3cr3t%2Fto%2Bken%3D"]}}"#, said.replace('/', r"\/"));
        response(request.target()[1..].parse().unwrap(), &[&format!("x-echo: {said}")], body)
    });
    let echo = with(site.call("get", "/200", signed()), json!({"bind": "r", "unwrap": true}));
    let ran =
        site.trusted().run(&[echo, call("core.print", json!({"value": "$r"})), site.call("get", "/401", signed())]);
    assert_eq!(ran.last()["error"]["Data"]["body"], json!({"Bearer [secret]": ["Bearer [secret]", "[secret]"]}));
    assert!(!(ran.stdout + &ran.stderr).contains("s3cr3t"));
}

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/web");

fn run_sample(bench: &Bench, name: &str, input: Value) -> Ran {
    let args = ["run", &format!("{SAMPLES}/{name}.jsonl"), "--input", &input.to_string()];
    finish(bench.command(&args).spawn().unwrap(), "")
}

#[test]
fn the_sample_exports_a_paged_api_to_csv() {
    let site = Site::answering(|request| match (request.target(), request.repeats) {
        _ if request.header("authorization") != Some("Bearer shop-token") => response(401, &[], ""),
        ("/orders?page=2", 0) => response(503, &[], ""),
        ("/orders?page=2", _) => response(200, &[JSON], r#"[{"id":2,"customer":{"name":"=1+1"},"cents":5}]"#),
        _ => {
            let body = format!(r#"[{{"id":{BIG},"customer":{{"name":"Ng, Ada"}},"cents":2450}}]"#);
            response(200, &[JSON, "link: </orders?page=2>; rel=\"next\""], body)
        }
    });
    let flags = ["--allow", "fs.write=out", "--secret", &format!("SHOP_TOKEN@{}", site.host)];
    let bench = site.granted().flags(&flags).env("SHOP_TOKEN", "shop-token");
    let ran = run_sample(&bench, "export_orders", json!({"api": site.url}));
    assert_eq!(ran.last()["value"], json!({"pages": 2, "orders": 2}), "{}", ran.stderr);
    let csv = std::fs::read_to_string(bench.path("out/orders.csv")).unwrap();
    assert_eq!(Vec::from_iter(csv.lines()), ["id,customer,total", &format!("{BIG},\"Ng, Ada\",24.50"), "2,'=1+1,0.05"]);
}

#[test]
fn the_sample_fans_out_under_a_rate_limit() {
    let site = Site::answering(|request| match (request.target(), request.repeats) {
        ("/stock/b", 0) => response(429, &[], ""),
        ("/stock/x%2Fy", _) => response(404, &[], ""),
        _ => response(200, &[JSON], r#"{"units":3}"#),
    });
    let (input, start) = (json!({"api": site.url, "skus": ["a", "b", "x/y", "c"], "per_second": 10}), Instant::now());
    let ran = run_sample(&site.granted(), "fan_out", input);
    assert_eq!(ran.last()["value"], json!({"units": {"a": 3, "b": 3, "c": 3}, "failed": {"x/y": "HttpError"}}));
    assert!(site.requests().len() == 5 && start.elapsed() >= Duration::from_millis(400));
}

#[test]
fn the_samples_run_on_their_mock() {
    let bench = Bench::ungranted("http").flags(&["--mock", &format!("{SAMPLES}/shop.mock")]);
    let input = json!({"api": "https://shop.example", "skus": ["K-1", "M-7", "X-0"], "per_second": 1000});
    assert_eq!(run_sample(&bench, "export_orders", input.clone()).last()["value"], json!({"pages": 2, "orders": 3}));
    assert!(!bench.path("out").exists());
    let stock = json!({"units": {"K-1": 12, "M-7": 40}, "failed": {"X-0": "HttpError"}});
    assert_eq!(run_sample(&bench, "fan_out", input).last()["value"], stock);
}
