"""A turn's replies in OpenAI's two forms: one completion, or a stream of its chunks."""

from pydantic_core import to_json

from lucy.channels.http.responses import Outlet, problem
from lucy.errors import LucyError, QueuedError
from lucy.events import Event, Reply, Step, Text
from lucy.model.messages import Json
from lucy.model.tokens import count
from lucy.store.tables import InboxEvent

BETWEEN_REPLIES = "\n\n"


class Answer:
    def __init__(self, agent: str, event: InboxEvent, outlet: Outlet, *, with_usage: bool) -> None:
        created = int(event.time.timestamp())
        self._head = {"id": f"chatcmpl-{event.key}", "created": created, "model": agent}
        self._key, self._question = event.key, event.text
        self._outlet = outlet
        self._with_usage = with_usage
        self._draft = ""  # what has been streamed of the reply under way
        self._from_the_start = False  # a repeated request may join in the middle of a reply
        self._streamed: list[str] = []

    async def whole(self, replies: list[str]) -> None:
        message = {"role": "assistant", "content": BETWEEN_REPLIES.join(replies)}
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        body = {"object": "chat.completion", "choices": choices, "usage": self._usage(replies)}
        await self._outlet.write(to_json(self._head | body))

    async def follow(self, event: Event) -> None:
        match event:
            case Text(text, self._key) if self._from_the_start:
                await self._extend(text)
            case Reply(text, self._key):
                await self._complete(text)
            case Step():  # a step that failed is begun again, and what it said cannot be taken back
                self._draft, self._from_the_start = "", True

    async def finish(self, replies: list[str]) -> None:
        """A request that repeats an earlier one has missed some replies, or all."""
        for reply in replies:
            if reply not in self._streamed:
                await self._complete(reply)
        await self._delta({}, "stop")
        if self._with_usage:
            await self._chunk(choices=[], usage=self._usage(replies))
        await self._outlet.write(b"data: [DONE]\n\n")

    async def fail(self, error: LucyError) -> None:
        if not self._outlet.begun:
            raise error
        code = "queued" if isinstance(error, QueuedError) else None
        await self._data(problem(500, str(error), code))

    async def _complete(self, reply: str) -> None:
        if not reply.startswith(self._draft.rstrip()):
            self._draft = ""
        if rest := reply[len(self._draft) :]:
            await self._extend(rest)
        self._draft = ""
        self._streamed.append(reply)

    async def _extend(self, text: str) -> None:
        gap = BETWEEN_REPLIES if self._outlet.begun and not self._draft else ""
        self._draft += text
        await self._delta({"content": gap + text})

    async def _delta(self, delta: Json, finish_reason: str | None = None) -> None:
        if not self._outlet.begun:
            delta = {"role": "assistant", "content": ""} | delta
        await self._chunk(choices=[{"index": 0, "delta": delta, "finish_reason": finish_reason}])

    async def _chunk(self, **fields: object) -> None:
        await self._data(self._head | {"object": "chat.completion.chunk"} | fields)

    async def _data(self, value: Json) -> None:
        await self._outlet.write(b"data: " + to_json(value) + b"\n\n")

    def _usage(self, replies: list[str]) -> Json:
        """Of the words exchanged. What the agent's own model was sent is in `lucy usage`."""
        asked, said = count(self._question), sum(map(count, replies))
        return {"prompt_tokens": asked, "completion_tokens": said, "total_tokens": asked + said}
