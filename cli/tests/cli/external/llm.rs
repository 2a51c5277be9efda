//! Both APIs, on loopback.

use std::fs;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::model::{Model, calling, completion, message, saying};
use super::site::{Request, Site, response};
use super::{BIG, Bench, call, with};
use crate::{Ran, finish};

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../samples/models");

fn prompt(more: Value) -> Value {
    call("llm.prompt", with(json!({"prompt": "Hi"}), more))
}

fn chat(more: Value) -> Value {
    call("llm.chat", with(json!({"messages": [{"role": "user", "content": "Hi"}]}), more))
}

fn sample(bench: &Bench, name: &str) -> Ran {
    let text = fs::read_to_string(format!("{SAMPLES}/{name}.jsonl")).unwrap();
    let input = text.lines().find_map(|line| line.strip_prefix("// input: ")).unwrap();
    finish(bench.command(&["run", "-", "--input", input]).spawn().unwrap(), &text)
}

#[test]
fn only_what_the_program_sets_is_sent() {
    let options = json!({"system": "Be brief.", "model": "big", "max_tokens": 9, "temperature": 0});
    let calls = || [(prompt(json!({"system": null})), r#""ok""#), (prompt(options.clone()), r#""ok""#)];
    let user = json!({"role": "user", "content": "Hi"});

    let model = Model::replying([saying("ok"), saying("ok")]);
    model.as_openai().expect(calls());
    let messages = json!([{"role": "system", "content": "Be brief."}, user]);
    let all = json!({"model": "big", "messages": messages, "max_tokens": 9, "temperature": 0});
    assert_eq!(model.bodies(), [json!({"messages": [user]}), all]);

    let model = Model::replying(vec![message(json!([{"type": "text", "text": "ok"}]), "end_turn"); 2]);
    model.as_anthropic().expect(calls());
    let least = json!({"model": "m", "max_tokens": 8192, "messages": [user]});
    assert_eq!(model.bodies(), [least.clone(), with(least, options)]);
}

#[test]
fn each_way_that_an_openai_reply_can_go() {
    let parts =
        json!([{"type": "thinking", "thinking": []}, {"type": "text", "text": "a"}, {"type": "text", "text": "b"}]);
    let cases = [
        (completion(json!({"content": "half"}), "length"), "Truncated: raise `max_tokens`"),
        (json!({"error": {"message": "Provider is down", "code": 502}}), "LlmError: Provider is down"),
        (saying("<think>hm</think>\n\nyes"), r#""yes""#),
        (saying(""), r#""""#),
        (completion(json!({"content": parts, "reasoning_content": "hm"}), "stop"), r#""ab""#),
        (completion(json!({"content": null}), "stop"), "LlmError: no text"),
        (completion(json!({"content": null}), "length"), "Truncated: ran out"),
        (completion(json!({"content": null, "refusal": "I cannot"}), "stop"), "LlmError: it refused: I cannot"),
        (completion(json!({"content": "a"}), "content_filter"), "LlmError: content_filter"),
        (completion(json!({"content": "ha"}), "insufficient_system_resource"), "LlmError: insufficient_system"),
        (completion(json!({"content": "a"}), "eos"), r#""a""#),
        (saying("hm\n</think>\n\nyes"), r#""yes""#),
        (saying("End it with </think>."), r#""End it with </think>.""#),
        (json!({"error": "no such model"}), "LlmError: no such model"),
        (json!({"choices": [{"message": {"content": "a"}, "error": {"message": "cut"}}]}), "LlmError: cut"),
        (json!({"choices": [{"message": {"content": "a"}}], "error": null}), r#""a""#),
        (json!({"choices": []}), "LlmError: `choices` is empty"),
        (json!("<html>"), "LlmError: check the endpoint"),
    ];
    let model = Model::replying(cases.clone().map(|(reply, _)| reply));
    let errors = model.as_openai().expect(cases.map(|(_, wanted)| (prompt(json!({})), wanted)));
    assert_eq!((&errors[0]["Data"]["text"], &errors[1]["Data"]["status"]), (&json!("half"), &json!(502)));
}

#[test]
fn each_way_that_an_anthropic_reply_can_go() {
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "s"});
    let cases = [
        (
            message(
                json!([thinking, {"type": "redacted_thinking", "data": "x"}, {"type": "text", "text": "a"}]),
                "end_turn",
            ),
            r#""a""#,
        ),
        (message(json!([thinking]), "max_tokens"), "Truncated: ran out"),
        (message(json!([]), "model_context_window_exceeded"), "Truncated: ran out"),
        (message(json!([]), "end_turn"), "LlmError: no text"),
        (
            with(message(json!([]), "refusal"), json!({"stop_details": {"explanation": "policy"}})),
            "LlmError: refused: policy",
        ),
        (
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
            "LlmError: Overloaded",
        ),
        (message(json!([{"type": "text", "text": "{"}]), "schema_enforcement_failed"), "LlmError: schema_enforcement"),
        (saying("a"), "LlmError: as the Anthropic API does"),
    ];
    let model = Model::replying(cases.clone().map(|(reply, _)| reply));
    model.as_anthropic().expect(cases.map(|(_, wanted)| (prompt(json!({})), wanted)));
}

#[test]
fn a_reply_is_checked_against_its_shape() {
    let (record, big) = (json!({"id": "int", "note?": "string"}), format!(r#"{{"z":1.0,"id":{BIG}}}"#));
    let cases = [
        (record.clone(), &*big, &*big),
        (record.clone(), "Sure:\n```json\n{\"id\": 1}\n```\nAnything else [y/n]?", r#"{"id":1}"#),
        (record.clone(), r#"Here it is: {"id": 1, "note": null}."#, r#"{"id":1,"note":null}"#),
        (record.clone(), r#"{"id": 1} or {"id": 2}"#, "BadShape: not JSON"),
        (record.clone(), r#"{"id": 3.0}"#, "BadShape: `reply.id` must be int"),
        (record.clone(), r#"{"id": 1e999}"#, "BadShape: does not fit"),
        (record, "{}", "BadShape: `reply.id` is missing"),
        (json!(["int"]), "[1, 2]", "[1,2]"),
        (json!("'spam'|'ham'"), "ham\n", r#""ham""#),
        (json!("'spam'|'ham'"), "eggs", "BadShape: not JSON"),
    ];
    let model = Model::replying(cases.clone().map(|(_, reply, _)| saying(reply)));
    model.as_openai().expect(cases.map(|(shape, _, wanted)| (prompt(json!({"shape": shape})), wanted)));
    let bodies = model.bodies();
    assert_eq!(bodies[0]["response_format"]["json_schema"]["schema"]["required"], json!(["id"]));
    assert!(
        bodies[7]["messages"][0]["content"]
            .as_str()
            .unwrap()
            .ends_with(r#"{"type":"array","items":{"type":"integer"}}"#)
    );
    assert_eq!(bodies[7].get("response_format"), None);
}

#[test]
fn a_shape_may_recur() {
    let model = Model::replying([saying(r#"{"kids":[{"kids":[7]}]}"#)]);
    let tree = json!({"op": "let", "name": "Tree", "value": {"kids": ["Tree"]}});
    let ran = model.as_openai().run(&[tree, prompt(json!({"shape": "Tree"}))]);
    assert!(ran.stdout.contains("`reply.kids[0].kids[0]` must be Tree"), "{}", ran.stdout);
}

#[test]
fn a_refusal_for_now_is_retried_and_one_for_good_is_not() {
    let mut statuses = [429, 529, 200, 400].into_iter();
    let model = Model::answering(move |_| match statuses.next().unwrap() {
        200 => (200, saying("ok").to_string()),
        status => (status, "which model?".to_owned()),
    });
    let again = || with(prompt(json!({})), json!({"retry": {"attempts": 3, "backoff_ms": 1}}));
    let errors = model.as_openai().expect([
        (prompt(json!({})), "LlmError: answered 429"),
        (again(), r#""ok""#),
        (again(), "LlmError: or set LLMOL_LLM_MODEL"),
    ]);
    assert_eq!((&errors[0]["Data"]["retry_after_ms"], model.requests().len()), (&json!(1000), 4));
}

#[test]
fn an_azure_deployment_gets_its_key_and_names_its_wait() {
    let site = Site::answering(|_| response(429, &["retry-after: 1", "retry-after-ms: 250"], ""));
    let endpoint = format!("{}/openai/deployments/d?api-version=1", site.url);
    let bench = Bench::new("llm").env("LLMOL_LLM_ENDPOINT", endpoint).env("LLMOL_LLM_API_KEY", "hunter-22");
    assert_eq!(bench.expect([(prompt(json!({})), "LlmError: 429")])[0]["Data"]["retry_after_ms"], 250);
    assert_eq!(site.requests()[0].header("api-key"), Some("hunter-22"));
}

#[test]
fn only_an_https_endpoint_is_reached_through_a_proxy() {
    let (proxy, model) = (Site::answering(|_| response(403, &[], "")), Model::replying([saying("ok")]));
    let proxied = || model.as_openai().env("ALL_PROXY", &proxy.url).env("HTTPS_PROXY", &proxy.url).env("NO_PROXY", "");
    proxied().expect([(prompt(json!({})), r#""ok""#)]);
    let bench = proxied().env("LLMOL_LLM_ENDPOINT", model.url.replace("http", "https"));
    bench.expect([(prompt(json!({})), "NetworkError: tunnel")]);
    assert_eq!(Vec::from_iter(proxy.requests().iter().map(Request::method)), ["CONNECT"]);
}

#[test]
fn a_tool_call_goes_back_with_the_id_of_its_result() {
    let sloppy = json!({"id": "", "function": {"name": "core_abs", "arguments": {"x": 1}}, "signature": "s"});
    let model = Model::replying([completion(json!({"tool_calls": [sloppy, sloppy]}), "stop")]);
    let turn = model.as_openai().outcomes(&[chat(json!({"tools": ["core.abs"]}))]).remove(0).0;
    let turn: Value = serde_json::from_str(&turn).unwrap();
    let function = json!({"name": "core_abs", "arguments": r#"{"x":1}"#});
    let mended = json!({"id": "call_1", "type": "function", "function": function, "signature": "s"});
    assert_eq!((&turn["tool_calls"][1]["id"], &turn["message"]["tool_calls"][1]), (&mended["id"], &mended));
}

#[test]
fn a_server_that_is_silent_or_gone_is_a_failure() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let bench = Bench::new("llm").env("LLMOL_LLM_ENDPOINT", format!("http://{}", silent.local_addr().unwrap()));
    bench.expect([(with(prompt(json!({})), json!({"timeout_ms": 50})), "Timeout: no answer")]);
    drop(silent);
    bench.expect([(prompt(json!({})), "NetworkError: refused")]);
}

#[test]
fn the_key_is_sent_and_never_shown() {
    let model = Model::answering(|request| (401, json!({"error": {"message": request.head}}).to_string()));
    let anthropic = ["POST /v1/messages ", "x-api-key: sk-hunter22", "anthropic-version: 2023-06-01"];
    let openai = ["POST /v1/chat/completions ", "authorization: Bearer sk-hunter22", "content-type: application/json"];
    for (bench, sent) in [(model.as_openai(), openai), (model.as_anthropic(), anthropic)] {
        let ran = bench.env("LLMOL_LLM_API_KEY", "sk-hunter22\n").run(&[prompt(json!({}))]);
        let (shown, head) = (ran.stdout + &ran.stderr, model.requests().remove(0).head);
        assert!(shown.contains("[secret]") && !shown.contains("hunter22"), "{shown}");
        assert!(sent.iter().all(|part| head.contains(part)), "{head}");
    }
}

#[test]
fn a_stand_in_for_a_key_is_masked_only_in_errors() {
    let model = Model::replying([saying("None of them"), json!({"error": {"message": "bad key none"}})]);
    let calls = [r#""None of them""#, "LlmError: bad key [secret]"].map(|wanted| (prompt(json!({})), wanted));
    let errors = model.as_openai().env("LLMOL_LLM_API_KEY", "none").expect(calls);
    assert_eq!(errors[1]["Data"]["error"]["message"], "bad key [secret]");
}

#[test]
fn the_budget_is_each_runs_own() {
    let model = Model::answering(|_| (200, saying("ok").to_string()));
    let text = model.as_openai().program(&[prompt(json!({}))]);
    let bench = model.as_openai().flags(&["--max-tokens", "85"]);
    let wanted = [r#""ok""#, r#""ok""#, "LlmError: spent 80 of its budget of 85 tokens"];
    bench.expect(wanted.map(|wanted| (prompt(json!({})), wanted)));
    assert_eq!(model.requests().len(), 2);

    let config = llmol::Config::parse(&format!("allow = ['llm']\nmax-tokens = 45\nllm.endpoint = '{}'", model.url));
    let engine = llmol::Engine::builder().standard_providers(&config.unwrap()).unwrap().build();
    let program = engine.load(llmol::Source::new("once", text)).unwrap();
    for _ in 0..3 {
        assert!(matches!(program.run(&llmol::Json::null(), |_| {}), Ok(llmol::Outcome::Completed(_))));
    }
}

#[test]
fn a_turn_has_text_tool_calls_message_and_usage() {
    let usage = r#""usage":{"input_tokens":30,"output_tokens":10}"#;
    let said =
        format!(r#"{{"text":"7","tool_calls":[],"message":{{"content":"7","role":"assistant"}},{usage},"value":7}}"#);
    let model = Model::replying([saying("7"), calling(&[("core_abs", "{\"x\": ")])]);
    model.as_openai().expect([
        (chat(json!({"shape": "int", "tools": []})), &*said),
        (chat(json!({"tools": ["core.abs"]})), "BadShape: arguments for core.abs are not a JSON object"),
        (chat(json!({"messages": []})), "InvalidArgument: is empty"),
        (chat(json!({"messages": [{"role": "tool", "content": 1}]})), "InvalidArgument: tool_call_id"),
        (chat(json!({"max_tokens": 0})), "InvalidArgument: above 0"),
    ]);
    assert_eq!(model.bodies()[0].get("tools"), None);
}

#[test]
fn tools_are_named_at_load_and_need_no_grant() {
    let model = Model::replying([saying("ok")]);
    let bench = model.as_openai();
    let mistakes = [json!(["local.none"]), json!("$input"), json!(["flow.map"]), json!(["python.eval"])];
    let codes = "UnknownMethod BadArguments BadArguments MissingUse";
    bench.expect_refusal(&mistakes.map(|tools| chat(json!({"tools": tools}))), 4, codes, "known at load");
    let ran = bench.run(&[json!({"op": "use", "provider": "python"}), chat(json!({"tools": ["python.eval"]}))]);
    assert_eq!((ran.exit, &model.bodies()[0]["tools"][0]["function"]["name"]), (0, &json!("python_eval")));
}

#[test]
fn the_load_says_what_is_missing() {
    let program = [prompt(json!({}))];
    Bench::ungranted("llm").expect_refusal(&program, 6, "MissingGrant", "--allow llm");
    Bench::new("llm").expect_refusal(&program, 4, "UnknownProvider", "Set LLMOL_LLM_ENDPOINT");
}

#[test]
fn the_sample_classifies_tickets() {
    let model = Model::answering(|request| {
        let verdict = match &request.body {
            body if body.contains("charged") => r#"{"reason":"money","queue":"billing","urgent":false}"#,
            body if body.contains("crashes") => r#"{"reason":"outage","queue":"bugs","urgent":true}"#,
            _ => r#"{"reason":"noise","queue":"other","urgent":false}"#,
        };
        (200, saying(verdict).to_string())
    });
    let wanted = json!({
        "billing": [{"id": 101, "urgent": false}],
        "bugs": [{"id": 102, "urgent": true}],
        "by_hand": [{"id": 103, "why": "BadShape"}],
    });
    assert_eq!(sample(&model.as_openai(), "classify_tickets").last()["value"], wanted);
    let requests = model.requests();
    assert_eq!(requests.len(), 4);
    assert!(requests[0].body.contains(r#""properties":{"reason":{"type":"string"},"queue":{"type":"string","enum":["#));
}

#[test]
fn the_samples_run_on_their_mock() {
    let bench = Bench::ungranted("llm").flags(&["--mock", &format!("{SAMPLES}/model.mock")]);
    assert_eq!(sample(&bench, "agent").last()["value"], "Three kettles cost 73.50.");
    assert_eq!(sample(&bench, "classify_tickets").last()["value"]["bugs"], json!([{"id": 102, "urgent": true}]));
}

#[test]
fn the_agent_sample_on_openai() {
    let model = Model::replying([
        calling(&[("local_search", r#"{"word":"Kettle"}"#), ("guess", "")]),
        calling(&[("local_quote", &format!(r#"{{"sku":"K-1","count":{BIG}}}"#)), ("local_quote", r#"{"sku":1}"#)]),
        saying("A lot."),
    ]);
    assert_eq!(sample(&model.as_openai(), "agent").last()["value"], "A lot.");
    insta::assert_snapshot!(format!("{:#}", model.bodies()[2]));
}

#[test]
fn the_agent_sample_on_anthropic() {
    let quote = |id, count| json!({"type": "tool_use", "id": id, "name": "local_quote", "input": {"sku": "K-1", "count": count}});
    let thinking = json!({"type": "thinking", "thinking": "hm", "signature": "s"});
    let model = Model::replying([
        message(json!([thinking, quote("a", 3), quote("b", 4)]), "tool_use"),
        message(json!([{"type": "text", "text": "73.50"}]), "end_turn"),
    ]);
    assert_eq!(sample(&model.as_anthropic(), "agent").last()["value"], "73.50");
    insta::assert_snapshot!(format!("{:#}", model.bodies()[1]));
}

#[test]
fn a_history_in_openais_form_suits_anthropic_too() {
    let model = Model::replying([message(json!([]), "end_turn")]);
    let asked = calling(&[("core_abs", r#"{"x":-1}"#)])["choices"][0]["message"].clone();
    let messages = json!([{"role": "system", "content": "Be brief."}, {"role": "assistant", "content": []}, asked, {"role": "tool", "tool_call_id": "c0", "content": 1}]);
    let turn = r#"{"text":"","tool_calls":[],"message":{"role":"assistant","content":[]},"usage":{"input_tokens":25,"output_tokens":7}}"#;
    model.as_anthropic().expect([(chat(json!({"messages": messages})), turn)]);
    let wanted = json!([
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c0", "name": "core_abs", "input": {"x": -1}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c0", "content": "1"}]},
    ]);
    let body = model.bodies().remove(0);
    assert_eq!((&body["system"], &body["messages"]), (&json!("Be brief."), &wanted));
}
