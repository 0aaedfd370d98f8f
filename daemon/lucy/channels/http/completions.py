"""OpenAI's chat API, in which each model is an agent."""

import secrets
from contextlib import ExitStack, suppress
from functools import partial

import anyio
from pydantic import BaseModel, ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lucy.channels.http.answer import Answer
from lucy.channels.http.asides import answer_aside, is_aside
from lucy.channels.http.history import Message, event_for
from lucy.channels.http.responses import Outlet, Written
from lucy.errors import InvalidInputError, LucyError
from lucy.home import DEFAULT_AGENT
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.methods.table import bad_parameter
from lucy.store.rows import InboxEvent


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class Chat(BaseModel):
    """The agent has its own persona, tools and sampling, so whatever else is sent is ignored."""

    model: str
    messages: list[Message]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    n: int | None = None

    @property
    def wants_usage(self) -> bool:
        return bool(self.stream_options and self.stream_options.include_usage)


async def list_models(daemon: Daemon, _: Request) -> Response:
    names = dict.fromkeys([DEFAULT_AGENT, *daemon.home.agents()])
    return JSONResponse({"object": "list", "data": [_model(daemon, name) for name in names]})


async def show_model(daemon: Daemon, request: Request) -> Response:
    return JSONResponse(_model(daemon, daemon.existing(request.path_params["agent"])))


def _model(daemon: Daemon, name: str) -> Json:
    created = int(daemon.started.timestamp())
    return {"id": name, "object": "model", "created": created, "owned_by": "lucy"}


async def complete(daemon: Daemon, request: Request) -> Response:
    try:
        chat = Chat.model_validate_json((await request.body()).removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as invalid:
        raise bad_parameter(invalid) from None
    if chat.n not in (None, 1):
        raise InvalidInputError("An agent gives one answer. Leave out n.")
    name = daemon.existing(chat.model)
    retried = request.headers.get("x-stainless-retry-count", "0") != "0"  # OpenAI's clients send it
    media_type = "text/event-stream" if chat.stream else "application/json"
    if is_aside(chat.messages):
        return Written(media_type, partial(_answer_aside, daemon, name, chat))
    return Written(media_type, partial(_answer, daemon, name, chat, retried))


async def _answer(daemon: Daemon, name: str, chat: Chat, retried: bool, outlet: Outlet) -> None:
    async with daemon.agent(name, create=True) as agent:
        event = event_for(agent, daemon.hub, chat.messages, retried=retried)
        replaceable = agent.deps.model.has_fallbacks
        answer = Answer(name, event, outlet, with_usage=chat.wants_usage, replaceable=replaceable)
        if chat.stream:
            await _stream(daemon, name, event, answer)
        else:
            async with daemon.exchange(name, event) as replies:
                await answer.whole(replies)


async def _answer_aside(daemon: Daemon, name: str, chat: Chat, outlet: Outlet) -> None:
    async with daemon.agent(name) as agent:
        deps = agent.deps
    reply = await answer_aside(deps, chat.messages)
    asked = chat.messages[-1].text
    unsaved = InboxEvent(key=secrets.token_hex(8), kind="message", text=asked, time=daemon.clock())
    answer = Answer(name, unsaved, outlet, with_usage=chat.wants_usage, replaceable=False)
    await (answer.finish if chat.stream else answer.whole)([reply])


async def _stream(daemon: Daemon, name: str, event: InboxEvent, answer: Answer) -> None:
    followed = anyio.Event()

    async def follow() -> None:
        with events, suppress(anyio.BrokenResourceError, anyio.EndOfStream):
            while True:
                news = None
                with anyio.CancelScope(deadline=answer.release_at):
                    news = await events.receive()
                await (answer.follow(news) if news else answer.release())
        followed.set()

    with ExitStack() as listening:
        events = listening.enter_context(daemon.hub.listen(name, unprompted=False, thoughts=False))
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow)
            try:
                async with daemon.exchange(name, event) as replies:
                    listening.close()
                    await followed.wait()
                    await answer.finish(replies)
            except LucyError as error:
                listening.close()
                await followed.wait()
                await answer.fail(error)
