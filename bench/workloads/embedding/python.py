"""What llmol costs a Python host, beside Monty and the json module. Prints nanoseconds as JSON."""

import json
import time
from pathlib import Path

from pydantic_monty import Monty

import llmol

HERE = Path(__file__).parent
ROUNDS = 7
PRICE = "cents = count * 250\ncents - cents // 10 if cents > 1000 else cents"
CALLS = "total = 0\nfor i in range(count):\n    total = add(total, i)\ntotal"


@llmol.method("host", effect="read")
def add(a: int, b: int) -> int:
    """The sum."""
    return a + b


def compare(name, times, works):
    """The best round of each. They take turns, and must agree."""
    best, checksum = dict.fromkeys(works, float("inf")), works["llmol"](times)
    for _ in range(ROUNDS):
        for engine, work in works.items():
            began = time.perf_counter_ns()
            result = work(times)
            best[engine] = min(best[engine], (time.perf_counter_ns() - began) / times)
            assert result == checksum, engine
            del result
    for engine, ns in best.items():
        print(json.dumps({"work": name, "engine": engine, "ns": ns}))


def repeat(price):
    return lambda times: sum(price(count % 10) for count in range(times))


engine = llmol.Engine([add])
with Monty() as pool:
    with pool.checkout() as session:
        price = repeat(lambda count: session.feed_run(PRICE, inputs={"count": count}))
        compare("start", 2000, {"llmol": repeat(engine.load(HERE / "price.jsonl").run), "monty": price})

    def calls(times):
        """A session allows a thousand calls."""
        with pool.checkout() as session:
            return session.feed_run(CALLS, inputs={"count": times}, external_lookup={"add": add})

    compare("call", 900, {"llmol": engine.load(HERE / "calls.jsonl").run, "monty": calls})

records = [
    {
        "id": n,
        "customer": f"customer-{n % 1000}",
        "cents": n * 37 % 10000,
        "rate": n / 8,
        "paid": n % 3 > 0,
        "skus": [f"sku-{n % 50}"],
    }
    for n in range(100_000)
]
echo = engine.load('{"op":"return","value":"$input"}')
compare("records", 1, {"llmol": lambda _: echo.run(records), "json": lambda _: json.loads(json.dumps(records))})
