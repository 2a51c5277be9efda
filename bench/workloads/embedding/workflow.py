"""effects.jsonl as a workflow on Temporal's Python SDK: `workflow.py ADDRESS` serves it."""

import asyncio
import os
import sys
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker


@activity.defn
async def exists(path: str) -> bool:
    return os.path.exists(path)


@workflow.defn(name="effects")
class Effects:
    @workflow.run
    async def run(self, input: dict) -> int:
        slots = asyncio.Semaphore(input["concurrency"])

        async def look() -> bool:
            async with slots:
                return await workflow.execute_activity(
                    exists, input["path"], start_to_close_timeout=timedelta(minutes=1)
                )

        return sum(await asyncio.gather(*(look() for _ in range(input["count"]))))


async def serve(address: str) -> None:
    await Worker(await Client.connect(address), task_queue="python", workflows=[Effects], activities=[exists]).run()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
