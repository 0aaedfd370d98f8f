"""A turn's replies in OpenAI's two forms: one completion, or a stream of its chunks.

A stream cannot take text back. So the start of each reply is held for a moment, in case it proves
void, and the whole of it is held if a fallback model could still replace it.
"""

import base64
import math
from collections.abc import Sequence

import anyio
from pydantic_core import to_json

from lucy.channels.http.responses import Outlet, problem
from lucy.errors import LucyError, QueuedError
from lucy.events import Delta, Event, Reply, Retract, Step
from lucy.messages import Incoming, StoredFile
from lucy.model.messages import Json
from lucy.model.tokens import count

BETWEEN_REPLIES = "\n\n"
HOLD = 1.0  # seconds


class Answer:
    def __init__(
        self, agent: str, asked: Incoming, outlet: Outlet, *, with_usage: bool, replaceable: bool
    ) -> None:
        created = int(asked.time.timestamp())
        self._head = {"id": f"chatcmpl-{asked.key}", "created": created, "model": agent}
        self._key, self._question = asked.key, asked.text
        self._outlet = outlet
        self._with_usage = with_usage
        self._hold = math.inf if replaceable else HOLD
        self._held: list[str] = []
        self.release_at = math.inf  # when `release` is due, on anyio's clock
        self._draft: list[str] = []  # what has been streamed of the reply under way
        self._has_spoken = False
        self._from_the_start = False  # a repeated request may join in the middle of a reply
        self._streamed: list[str] = []

    async def whole(self, replies: list[str], files: Sequence[StoredFile] = ()) -> None:
        message = {"role": "assistant", "content": BETWEEN_REPLIES.join(replies)} | _inline(files)
        choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
        body = {"object": "chat.completion", "choices": choices, "usage": self._usage(replies)}
        await self._outlet.write(to_json(self._head | body))

    async def follow(self, event: Event) -> None:
        match event:
            case Delta(text, self._key) if self._from_the_start:
                await self._take(text)
            case Reply(text, self._key):
                await self._complete(text)
            case Step() | Retract(self._key):
                self._held, self._draft, self.release_at = [], [], math.inf
                self._from_the_start = True

    async def release(self) -> None:
        held, self._held, self.release_at = self._held, [], math.inf
        for text in held:
            await self._extend(text)

    async def finish(self, replies: list[str], files: Sequence[StoredFile] = ()) -> None:
        """A request that repeats an earlier one has missed some replies, or all."""
        for reply in replies:
            if reply not in self._streamed:
                await self._complete(reply)
        await self._delta(_inline(files), "stop")
        if self._with_usage:
            await self._chunk(choices=[], usage=self._usage(replies))
        await self._outlet.write(b"data: [DONE]\n\n")

    async def fail(self, error: LucyError) -> None:
        if not self._outlet.begun:
            raise error
        code = "queued" if isinstance(error, QueuedError) else None
        await self._data(problem(500, str(error), code))

    async def _take(self, text: str) -> None:
        if self._draft:
            await self._extend(text)
            return
        if not self._held:
            self.release_at = anyio.current_time() + self._hold
        self._held.append(text)
        if not self._outlet.begun:
            await self._delta({})

    async def _complete(self, reply: str) -> None:
        if reply.startswith("".join(self._held)):
            await self.release()
        sent = "".join(self._draft)
        if not reply.startswith(sent.rstrip()):
            self._draft, sent = [], ""
        if rest := reply[len(sent) :]:
            await self._extend(rest)
        self._held, self._draft, self.release_at = [], [], math.inf
        self._streamed.append(reply)

    async def _extend(self, text: str) -> None:
        gap = BETWEEN_REPLIES if self._has_spoken and not self._draft else ""
        self._draft.append(text)
        self._has_spoken = True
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


def _inline(files: Sequence[StoredFile]) -> Json:
    """OpenAI's answers have no place for files, so each is written as in a request."""

    def written(file: StoredFile) -> Json:
        data = base64.b64encode(file.read().data).decode()
        return {"filename": file.name, "file_data": f"data:{file.media_type};base64,{data}"}

    return {"files": [*map(written, files)]} if files else {}
