import anyio
import pytest

from tests.support.brokers import attach

pytestmark = [pytest.mark.anyio, pytest.mark.slow]


async def test_two_attachments_that_answer_each_other_are_stopped(queue, home, start, provider):
    back = queue.entry(source=queue.reply_to, reply_to=queue.source, agent="bo")
    attach(home, queue.entry(), back)
    provider.default = lambda _: f"Reply {len(provider.turns)}."
    async with start() as lucy, lucy.connect() as wire:
        await wire.call("subscribe")
        with anyio.fail_after(90):
            while any(one["problem"] for one in (await lucy.call("status"))["queues"]):
                await anyio.sleep(0.02)
        await queue.put({"text": "Hello.", "id": "1"})
        assert "I stopped a loop" in (await wire.event("message"))["text"]
        (parked,) = (await lucy.call("inbox.list"))["events"]
    assert "Reply 3." in parked["text"]
    assert len(provider.turns) == 4
