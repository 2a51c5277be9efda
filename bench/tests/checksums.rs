//! Every workload gives its checksum at the small size.

use std::collections::BTreeMap;
use std::path::Path;

use llmol::{Engine, Json, Outcome};

#[derive(serde::Deserialize)]
struct Sizes {
    small: Json,
    expect_small: String,
}

#[test]
fn workloads_give_their_checksums() {
    let workloads: BTreeMap<String, Sizes> = serde_json::from_str(include_str!("../workloads/sizes.json")).unwrap();
    for (name, sizes) in workloads {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("workloads/{name}.jsonl"));
        let program = Engine::default().load(llmol::read_source(path).unwrap()).unwrap_or_else(|why| panic!("{why}"));
        match program.run(&sizes.small, |_| {}).unwrap() {
            Outcome::Completed(value) => assert_eq!(value.text().trim_matches('"'), sizes.expect_small, "{name}"),
            other => panic!("{name} ended with {other:?}"),
        }
    }
}
