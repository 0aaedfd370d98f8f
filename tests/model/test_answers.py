"""What becomes of a model's answer when it is long, cut off, empty, refused or replaced."""

import pytest

from tests.support.provider import Reply, call

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("through_a_tool", [False, True])
async def test_a_long_reply_is_streamed_whole_without_being_reread_for_each_chunk(
    lucy, provider, through_a_tool
):
    text = " ".join(f"W{number:04}" for number in range(2000))
    spoken = Reply(calls=[call("send_message", message=text)], piece=6)
    provider.script(spoken if through_a_tool else Reply(text, piece=6))
    async with lucy.connect() as wire:
        await wire.call("subscribe")
        assert await lucy.send("Count.") == [text]
        await wire.event("reply")
    pieces = [event["text"] for event in wire.heard("text")]
    assert "".join(pieces) == text
    assert 100 < len(pieces) < 300
