"""Functions as methods."""

import asyncio
import gc
import threading
import unittest
import weakref
from typing import Annotated, Literal, NotRequired, TypedDict

from programs import ECHO, call, calling, give, program

import llmol
from llmol import Engine, method


class Order(TypedDict):
    id: int
    state: Literal["open", "it's paid"]
    parts: NotRequired[list["Order"]]


def failure(function, **fields):
    try:
        Engine([function]).load(calling(f"t.{function.__name__}", **fields)).run()
    except llmol.Failed as failed:
        return failed
    raise AssertionError("it did not fail")


def raising(exception, effect):
    @method("t", effect=effect)
    def fail():
        """Raises."""
        raise exception

    return fail


class Declaring(unittest.TestCase):
    def test_the_hint_and_types_come_from_the_function(self):
        @method("t", effect="read", fails=["Lost"])
        def ship(
            order: Order, rates: dict[str, float] | None = None, *, by: Annotated[str, 1] = "sea"
        ) -> tuple[int, str]:
            """Ships an order."""
            return order["id"], by

        engine = Engine([ship])
        (declared,) = [method for method in engine.methods() if method["name"] == "t.ship"]
        self.assertEqual(
            [declared[key] for key in ("hint", "result", "effect", "fails")],
            ["Ships an order.", "[int, string]", "read", ["Lost"]],
        )
        self.assertEqual(
            [(param["type"], param["required"]) for param in declared["params"]],
            [
                (r"{id: int, state: 'open'|'it\'s paid', parts?: array<any>}", True),
                ("map<number>|null", False),
                ("string", False),
            ],
        )
        shipping = engine.load(calling("t.ship", {"order": "$input"}))
        self.assertEqual(shipping.run({"id": 10**30, "state": "it's paid"}), [10**30, "sea"])
        self.assertRaisesRegex(llmol.Failed, "order.state", shipping.run, {"id": 1, "state": "lost"})
        self.assertEqual([it.code for it in engine.validate(calling("t.ship", {"order": 1}))], ["BadArguments"])

    def test_a_function_that_cannot_be_a_method_is_refused(self):
        def takes_a_set(items: set[int]):
            """Takes."""

        def takes_any_number(*items: int):
            """Takes."""

        self.assertRaisesRegex(ValueError, "needs a docstring", method("t"), lambda: 1)
        self.assertRaisesRegex(TypeError, "name the namespace", method, takes_a_set)
        self.assertRaisesRegex(TypeError, "decorate it", Engine, [takes_a_set])
        self.assertRaisesRegex(TypeError, r"t.takes_a_set: .*set\[int\]", Engine, [method("t")(takes_a_set)])
        self.assertRaisesRegex(TypeError, "by its name", Engine, [method("t")(takes_any_number)])
        self.assertRaisesRegex(ValueError, "`pure`, expected one of", Engine, [raising(OSError, "pure")])

    def test_an_object_that_holds_an_engine_with_its_own_methods_is_collected(self):
        class Shop:
            def __init__(self):
                self.program = Engine([self.nested]).load(calling("t.nested", {"n": "$input"}))

            @method("t")
            def nested(self, n: int) -> int:
                """Runs the program within itself."""
                return n and 2 + self.program.run(n - 1)

        shop = Shop()
        self.assertEqual(shop.program.run(3), 6)
        shop = weakref.ref(shop)
        gc.collect()
        self.assertIsNone(shop())


class Failing(unittest.TestCase):
    def test_an_exception_is_an_envelope_and_the_cause_of_a_failed_run(self):
        exception = KeyError("tea")
        lines = program({"op": "use", "provider": "t"}, call("t.fail", bind="r"), give(["$r.IsSuccess", "$r.Error"]))
        self.assertEqual(
            Engine([raising(exception, "write")]).load(lines).run(),
            [False, {"Kind": "KeyError", "Message": "'tea'", "Data": None}],
        )
        self.assertIs(failure(raising(exception, "write")).__cause__, exception)

        failed = failure(raising(llmol.Failure("NotSold", "no tea", {"try": ["milk"]}), "read"))
        self.assertEqual((failed.kind, failed.message, failed.data), ("NotSold", "no tea", {"try": ["milk"]}))

    def test_a_write_that_may_have_happened_is_in_doubt(self):
        @method("t")
        def unfit():
            """Gives what is not JSON."""
            return {1}

        cases = [(TimeoutError, "read"), (BrokenPipeError, "read"), (TimeoutError, "write"), (BrokenPipeError, "write")]
        kinds = [failure(raising(*case)).kind for case in cases]
        self.assertEqual([*kinds, failure(unfit).kind], ["Timeout", "NetworkError", "InDoubt", "InDoubt", "InDoubt"])

    def test_no_program_catches_what_is_meant_for_the_host(self):
        caught = {"op": "try", "body": [call("t.fail")], "handler": [call("core.print", {"value": "caught"})]}
        for exception in (KeyboardInterrupt, SystemExit):
            events = []
            loaded = Engine([raising(exception, "read")]).load(program({"op": "use", "provider": "t"}, caught))
            self.assertRaises(exception, loaded.run, on_event=events.append)
            self.assertEqual(events, [])


class Async(unittest.IsolatedAsyncioTestCase):
    def setUp(self):
        self.loops, self.began, self.cancelled, barrier = (
            set(),
            threading.Event(),
            threading.Event(),
            asyncio.Barrier(3),
        )

        @method("t", effect="read")
        async def meet(n: int) -> int:
            """Waits for two more calls."""
            self.loops.add(asyncio.get_running_loop())
            self.began.set()
            try:
                await barrier.wait()
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
            return 6 // n

        self.engine = Engine([meet])
        self.three = self.engine.load(calling("flow.map", {"items": "$input", "fn": "t.meet", "concurrency": 3}))

    async def test_calls_overlap_on_the_callers_loop(self):
        self.assertEqual(await self.three.run_async([1, 2, 3]), [6, 3, 2])
        self.assertEqual(self.loops, {asyncio.get_running_loop()})
        with self.assertRaisesRegex(llmol.Failed, "ZeroDivisionError"):
            await self.three.run_async([1, 0, 3])

    async def test_a_blocking_run_has_a_loop_of_its_own(self):
        self.assertEqual(self.three.run([1, 2, 3]), [6, 3, 2])
        self.assertNotIn(asyncio.get_running_loop(), self.loops)

    async def test_runs_overlap(self):
        one = self.engine.load(calling("t.meet", {"n": "$input"}))
        self.assertEqual(await asyncio.gather(*map(one.run_async, [1, 2, 3] * 20)), [6, 3, 2] * 20)

    async def test_a_timeout_cancels_the_coroutine(self):
        with self.assertRaisesRegex(llmol.Failed, "Timeout"):
            await self.engine.load(calling("t.meet", {"n": 1}, timeout_ms=300)).run_async()
        self.assertTrue(await asyncio.to_thread(self.cancelled.wait, 30))

    async def test_cancelling_the_task_cancels_the_run_and_its_calls(self):
        run = self.three.start([1])
        task = asyncio.create_task(run.proceed_async())
        await asyncio.to_thread(self.began.wait, 30)
        task.cancel()
        self.assertTrue(await asyncio.to_thread(self.cancelled.wait, 30))

    async def test_events_arrive_on_the_loop_before_the_result(self):
        threads = []
        lines = program(call("core.print", {"value": 1})) + "\n" + ECHO
        value = await self.engine.load(lines).run_async(7, on_event=lambda _: threads.append(threading.get_ident()))
        self.assertEqual((value, threads), (7, [threading.get_ident()]))
