"""`peers.py PEER COUNT FILE` does the work of host/examples/job_speed.rs in a peer, and prints its times in seconds."""

import json
import sys
import time
from typing import TypedDict


def dbos(steps: int, path: str) -> dict[str, float]:
    from dbos import DBOS

    DBOS(config={"name": "bench", "system_database_url": f"sqlite:///{path}", "log_level": "ERROR"})

    @DBOS.step()
    def step(n: int) -> int:
        return 1

    @DBOS.workflow()
    def workflow() -> int:
        return sum(step(n) for n in range(steps))

    DBOS.launch()
    start = time.perf_counter()
    assert workflow() == steps
    figures = {"run": time.perf_counter() - start}
    DBOS.destroy()
    return figures


class Count(TypedDict):
    n: int


def langgraph(steps: int, path: str) -> dict[str, float]:
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import END, START, StateGraph

    graph = StateGraph(Count)
    graph.add_node("step", lambda state: {"n": state["n"] + 1})
    graph.add_edge(START, "step")
    graph.add_conditional_edges("step", lambda state: "step" if state["n"] < steps else END)
    config = {"configurable": {"thread_id": "1"}, "recursion_limit": steps + 10}
    with SqliteSaver.from_conn_string(path) as saver:
        compiled = graph.compile(checkpointer=saver)
        start = time.perf_counter()
        assert compiled.invoke({"n": 0}, config, durability="sync")["n"] == steps
        return {"run": time.perf_counter() - start}


def monty(orders: int, _: str) -> dict[str, float]:
    from pydantic_monty import Monty

    order = """{'id': n, 'customer': 'customer-' + str(n % 1000), 'cents': n * 37 % 10000,
        'status': 'open' if n % 3 == 0 else 'paid', 'skus': ['sku-' + str(n % 50), 'sku-' + str(n % 7)]}"""
    with Monty() as pool:
        with pool.checkout() as session:
            session.feed_run(f"orders = [{order} for n in range({orders})]")
            start = time.perf_counter()
            state = session.dump()
            save = time.perf_counter() - start
        with pool.checkout() as session:
            start = time.perf_counter()
            session.load_session(state)
            load = time.perf_counter() - start
            assert session.feed_run("len(orders)") == orders
    return {"run": save, "load": load, "bytes": len(state)}


if __name__ == "__main__":
    peer, count, file = sys.argv[1:]
    print(json.dumps({"dbos": dbos, "langgraph": langgraph, "monty": monty}[peer](int(count), file)))
