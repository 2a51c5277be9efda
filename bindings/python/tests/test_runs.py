"""Loading, limits, threads, signals, suspension and the command."""

import doctest
import json
import math
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
import unittest
from pathlib import Path

from programs import ECHO, FOREVER, SLEEP, call, calling, give, program

import llmol
from llmol import Engine

COMMAND = Path(sys.executable).with_name("llmol")
READY = program(call("core.print", {"value": "ready"})) + "\n"


class Loading(unittest.TestCase):
    def test_diagnostics_name_the_place_and_the_fix(self):
        (found,) = Engine().validate("\n" + program(give("$inptu")))
        self.assertEqual((found.code, found.severity, found.line), ("UnknownName", "error", 2))
        with self.assertRaisesRegex(llmol.Invalid, "UnknownName.*input") as raised:
            Engine().load("\n" + program(give("$inptu")))
        self.assertEqual(pickle.loads(pickle.dumps(raised.exception)).diagnostics, [found])

    def test_a_file_is_reached_only_with_its_grant(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "p.jsonl")
            read = call("fs.read", {"path": "$input"}, bind="text", unwrap=True)
            path.write_text(program({"op": "use", "provider": "fs"}, read, give("$text")))
            self.assertEqual(Engine().describe(path)["grants"], ["fs.read"])
            self.assertRaisesRegex(llmol.Invalid, "MissingGrant", Engine().load, path)
            self.assertRaisesRegex(llmol.Invalid, "UnknownProvider", Engine(providers=["http"]).load, path)
            self.assertEqual(Engine(allow=f"fs.read={folder}").load(path).run(str(path)), path.read_text())
            self.assertRaisesRegex(ValueError, "pass Path", Engine().load, str(path))
            self.assertRaisesRegex(FileNotFoundError, "missing", Engine().load, Path(folder, "missing"))

    def test_settings_that_cannot_work_are_refused(self):
        for settings in ({"allow": ["fs.read"]}, {"providers": ["ftp"]}, {"approve": ["nobody"]}, {"timeout": -1}):
            self.assertRaises(ValueError, Engine, **settings)


class Running(unittest.TestCase):
    def test_a_limit_ends_a_run(self):
        for settings, limit in [({"max_steps": 100}, "steps"), ({"max_steps": math.inf, "timeout": 0.1}, "time")]:
            with self.assertRaises(llmol.Failed) as raised:
                Engine(**settings).load(FOREVER).run()
            self.assertEqual((raised.exception.kind, raised.exception.limit), ("LimitExceeded", limit))

    def test_other_threads_go_on_during_a_run_and_can_cancel_it(self):
        run, began = Engine(max_steps=math.inf).load(READY + FOREVER).start(), threading.Event()

        def cancel():
            began.wait()
            self.assertRaisesRegex(RuntimeError, "is proceeding", run.save)
            run.cancel()

        threading.Thread(target=cancel).start()
        self.assertRaisesRegex(llmol.Failed, "Cancelled", run.proceed, on_event=lambda _: began.set())

    def test_an_exception_in_the_observer_ends_the_run(self):
        self.assertRaises(ZeroDivisionError, Engine().load(READY + SLEEP).run, on_event=lambda _: 1 / 0)

    def test_ctrl_c_ends_a_loop_or_a_sleep(self):
        host = (
            "import llmol, signal, sys;"
            # A shell has its background jobs ignore the signal.
            "signal.signal(signal.SIGINT, signal.default_int_handler);"
            "llmol.Engine(max_steps=1e18).load(sys.argv[1]).run(on_event=print)"
        )
        for endless in (FOREVER, SLEEP):
            with subprocess.Popen([sys.executable, "-uc", host, READY + endless], stdout=-1, stderr=-1) as child:
                child.stdout.readline()
                child.send_signal(signal.SIGINT)
                self.assertIn(b"KeyboardInterrupt", child.communicate(timeout=30)[1])

    def test_a_suspended_run_is_saved_answered_and_resumed(self):
        paid = []

        @llmol.method("t")
        def pay(cents: int) -> int:
            """Pays."""
            paid.append(cents)
            return len(paid)

        def load():
            return Engine([pay], approve=["t.pay"]).load(calling("t.pay", {"cents": "$input"}))

        with self.assertRaises(llmol.Suspended) as raised:
            load().run(5)
        (wait,), saved = raised.exception.waits, raised.exception.run.save()
        self.assertEqual((wait.target, wait.args, wait.reason, paid), ("t.pay", {"cents": 5}, "approval", []))

        run = load().restore(saved)
        self.assertRaisesRegex(llmol.Refused, "true or false", run.answer, wait.id, "yes")
        run.answer(wait.id, True)
        self.assertEqual((run.proceed(), paid), (1, [5]))
        self.assertRaisesRegex(llmol.Refused, "another program", Engine().load(ECHO).restore, saved)


class Package(unittest.TestCase):
    def test_the_command_is_installed(self):
        def llmol_run(*words):
            done = subprocess.run([COMMAND, "run", "-", *words], input=ECHO, capture_output=True, text=True)
            return done.returncode, json.loads(done.stdout or done.stderr)

        self.assertEqual(llmol_run("--input", '"é"'), (0, {"status": "completed", "value": "é"}))
        self.assertEqual(llmol_run("--inptu")[0], 2)

    def test_it_is_typed(self):
        self.assertLessEqual({"py.typed", "_llmol.pyi"}, {file.name for file in Path(llmol.__file__).parent.iterdir()})

    def test_the_example_of_the_package_holds(self):
        self.assertEqual(doctest.testmod(llmol), (0, 1))
