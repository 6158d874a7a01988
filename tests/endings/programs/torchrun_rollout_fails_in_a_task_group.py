"""One of a worker's concurrent rollouts fails, and the reason is inside an exception group."""

import asyncio

import torch.distributed as dist


async def score(reply):
    return float(reply["reward_score"])


async def roll_out(replies):
    async with asyncio.TaskGroup() as tasks:
        for reply in replies:
            tasks.create_task(score(reply))


dist.init_process_group("gloo")
asyncio.run(roll_out([{"reward_score": 1}, {"status": "busy"}]))
