//! Every workload gives its checksum at the small size, with as much of it compiled as will be.

use std::collections::BTreeMap;
use std::path::Path;

use llmol::{Engine, Json, Outcome, Tier};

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
        let program = Engine::builder()
            .tier(Tier::Native)
            .build()
            .load(llmol::read_source(path).unwrap())
            .unwrap_or_else(|why| panic!("{why}"));
        match program.run(&sizes.small, |_| {}).unwrap() {
            Outcome::Completed(value) => assert_eq!(value.text().trim_matches('"'), sizes.expect_small, "{name}"),
            other => panic!("{name} ended with {other:?}"),
        }
    }
}
