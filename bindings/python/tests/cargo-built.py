#!/usr/bin/env python3
"""Stands in for cargo, and answers maturin's build with the library that `cargo test` has built already.

A build of this package alone has other features than the workspace's, and so would compile every dependency again.
"""

import json
import os
import subprocess
import sys

cargo = os.environ["REAL_CARGO"]
if sys.argv[1] != "rustc":
    os.execv(cargo, [cargo, *sys.argv[1:]])

workspace = json.loads(subprocess.check_output([cargo, "metadata", "--no-deps", "--format-version=1"]))
package = next(package for package in workspace["packages"] if package["name"] == "llmol-python")
artifact = {
    "reason": "compiler-artifact",
    "package_id": package["id"],
    "manifest_path": package["manifest_path"],
    "target": package["targets"][0] | {"kind": ["cdylib"], "crate_types": ["cdylib"]},
    "profile": {"opt_level": "0", "debug_assertions": True, "overflow_checks": True, "test": False},
    "features": [],
    "filenames": [os.environ["BUILT_LIBRARY"]],
    "fresh": True,
}
print(json.dumps(artifact))
