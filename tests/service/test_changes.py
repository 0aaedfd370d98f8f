"""A subscriber who asks is told what to read again, whoever changed it."""

import anyio
import pytest

from tests.support.provider import call

pytestmark = pytest.mark.anyio

READS = (
    *("status", "context", "conversation", "inbox.list", "usage", "agents.list", "tools.list"),
    *("memory.blocks", "memory.history", "memory.digests", "schedule.list"),
    *("task.list", "approvals.list", "lessons.list", "skills.list", "handovers.list", "pair.list"),
)


async def told(wire, *wanted):
    """Every topic heard from now until all of those have been."""
    topics = set()
    while not topics >= {*wanted}:
        topics.update((await wire.event("changed"))["topics"])
        wire.events.remove(wire.heard("changed")[0])
    return topics


async def test_commits_are_told_in_bursts_and_only_to_those_who_ask(lucy, provider):
    async with lucy.connect() as page, lucy.connect() as released:
        await page.call("subscribe", changes=True)
        await released.call("subscribe")
        await lucy.call("memory.set", block="human", text="Likes tea.")
        assert "schedules" not in await told(page, "core")

        async with lucy.daemon.agent("main") as agent:
            for number in range(20):
                agent.deps.tasks.add(task := agent.deps.tasks.draft(f"Chore {number}"))
                agent.cancel_task(task)
        await told(page, "tasks")
        provider.script(call("schedule", when="in 2 hours", text="Tea."), "Done.")
        await lucy.send("Remind me of tea in 2 hours.")
        assert "tasks" not in await told(page, "schedules", "conversation", "spend")
        await released.event("done")
        assert not released.heard("changed")


async def test_other_agents_are_seen_unopened_and_reading_changes_nothing(start, clock):
    async def details():
        return (await lucy.call("agents.list", details=True))["details"]

    async with start(agents__max_open=1) as lucy, lucy.connect() as page:
        await page.call("subscribe", changes=True, unprompted=False)
        await lucy.call("agents.create", agent="ann")
        await told(page, "agents")
        await lucy.call("schedule.add", agent="ann", when="in 2 hours", text="Tea.")
        clock.advance(hours=3)
        await lucy.settle("ann")
        assert "schedules" not in await told(page, "agents")
        await lucy.agent("main")
        assert [(await details())[name]["unread"] for name in ("ann", "main")] == [1, 0]
        assert [agent.name for agent in lucy.daemon.pool.agents()] == ["main"]

        await anyio.sleep(0.3)
        async with lucy.connect() as reader:
            await reader.call("subscribe", agent="ann", changes=True, unprompted=False)
            for method in READS:
                await lucy.call(method, agent="ann")
            await lucy.search("tea", agent="ann")
            await lucy.call("memory.list", agent="ann", kinds=["note", "fact"])
            await lucy.call("schedule.add", agent="ann", when="in 2 days", text="Tea.")
            assert await told(reader, "schedules") == {"schedules"}

            await lucy.call("forget", agent="ann", text="Tea", erase=True)
            await told(page, "handovers")
            await told(reader, "schedules", "agents")
            await lucy.call("agents.delete", agent="ann")
            await told(reader, "agents")
        assert [*await details()] == ["main"]
