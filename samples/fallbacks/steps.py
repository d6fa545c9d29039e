"""Two pretend sources. The run's input decides how they misbehave."""

import asyncio


def fetch_prices(state, ctx):
    if state["outage"]:
        raise ConnectionError(f"no answer on attempt {ctx.attempt}")
    return {"notes": "Fresh prices"}


async def fetch_reviews(state):
    await asyncio.sleep(state["delay"])
    return {"notes": "Fresh reviews"}
