"""Verifying, and loading only what is proved."""

import os
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from programs import give, program

import llmol
from llmol import Engine


def doubling(body, post="result == 2 * n"):
    contract = {"@hint": {"intent": "Double."}, "@type": "int", "@post": post}
    double = {"op": "def", "name": "double", "params": [{"name": "n", "@type": "int"}], "body": [give(body)]}
    return program(double | contract, give("${local.double(input)}"))


def refusal(work, source):
    try:
        work(source)
    except llmol.Invalid as invalid:
        return type(invalid), [it.code for it in invalid.diagnostics]
    raise AssertionError("it was not refused")


class Proofs(unittest.TestCase):
    def test_a_report_has_levels_and_counterexamples(self):
        self.assertEqual(Engine().verify(doubling("$n + n"))["defs"]["double"]["level"], "verified")
        wrong = Engine().verify(doubling("${abs(2 * n)}"))["defs"]["double"]
        self.assertIn({"n": -1}, [it.get("counterexample") for it in wrong["obligations"]])
        self.assertIn("double", Engine().verify(doubling("$n + n", "result % 2 == 0"), weakness_check=True)["weak"])

    def test_only_a_proved_program_loads(self):
        load = Engine(require_proof=True).load
        self.assertEqual(load(doubling("$n + n")).run(4), 8)
        self.assertEqual(refusal(load, doubling("$n * n")), (llmol.Unproved, ["Refuted"]))
        beyond_z3 = doubling("${len(sha256(str(n)))}", "result == 64")
        self.assertEqual(refusal(load, beyond_z3), (llmol.Unproved, ["Unproved"]))
        self.assertEqual(refusal(load, doubling("$m")), (llmol.Invalid, ["UnknownName"]))

    def test_a_run_checks_the_contracts_that_it_is_told_to(self):
        self.assertEqual(Engine(contracts="none").load(doubling("$n * n")).run(3), 9)
        self.assertRaisesRegex(llmol.Failed, "@post", Engine(contracts="unproven").load(doubling("$n * n")).run, 3)
        self.assertRaisesRegex(ValueError, "expected one of", Engine, contracts="some")

    def test_the_solver_beside_the_interpreter_is_used_and_without_one_nothing_is_proved(self):
        with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, LLMOL_Z3=""):
            Path(folder, "bin").mkdir()
            Path(folder, "bin", "z3").write_text("not a solver")
            with mock.patch.object(sys, "prefix", folder):
                engine = Engine(require_proof=True)
            for work in (engine.load, engine.verify):
                self.assertEqual(refusal(work, doubling("$n + n")), (llmol.Unproved, ["NoSolver"]))
