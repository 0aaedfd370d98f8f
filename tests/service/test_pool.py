import anyio
import pytest

from tests.support.daemon import incoming, until

pytestmark = pytest.mark.anyio


async def test_agents_that_always_have_a_sender_waiting_take_turns_at_being_open(start):
    answered = dict.fromkeys(("ann", "bob", "cat", "dan"), 0)
    async with start(agents__max_open=2) as lucy:

        async def talk(name):
            while min(answered.values()) < 3:
                assert await lucy.send("Hello.", agent=name) == ["OK."]
                assert len(lucy.daemon.pool.agents()) <= 2
                answered[name] += 1
                assert answered[name] < 30, answered

        async with anyio.create_task_group() as tasks:
            for name in [*answered] * 3:
                tasks.start_soon(talk, name)


async def test_an_agent_with_a_backlog_gives_way_and_then_finishes_it(start, provider, clock):
    async with start(agents__max_open=1) as lucy:
        async with lucy.daemon.agent("ann", create=True) as ann:
            for number in range(20):
                ann.take(incoming("Work.", clock(), key=str(number), rights="queue"))
            lucy.daemon.pool.wake("ann")
        assert await lucy.send("Me too.", agent="bob") == ["OK."]
        await until(lambda: len(provider.turns) == 21)
        assert [request.last.endswith("Me too.") for request in provider.turns].index(True) < 10
