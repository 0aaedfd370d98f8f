"""OpenAI's chat API, in which each model is an agent."""

from contextlib import ExitStack, suppress
from functools import partial

import anyio
from anyio.to_thread import run_sync
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lucy.channels.http.answer import Answer
from lucy.channels.http.asides import answer_aside, is_aside
from lucy.channels.http.chat_request import Chat
from lucy.channels.http.responses import Outlet, Written
from lucy.errors import InvalidInputError, LucyError
from lucy.home import DEFAULT_AGENT
from lucy.messages import Incoming, Text
from lucy.model.messages import Json
from lucy.service.daemon import Daemon
from lucy.service.history import Said, new_message
from lucy.service.methods.table import bad_parameter


async def list_models(daemon: Daemon, _: Request) -> Response:
    names = dict.fromkeys([DEFAULT_AGENT, *daemon.home.agents()])
    return JSONResponse({"object": "list", "data": [_model(daemon, name) for name in names]})


async def show_model(daemon: Daemon, request: Request) -> Response:
    return JSONResponse(_model(daemon, daemon.home.existing_agent(request.path_params["agent"])))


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
    name = daemon.home.existing_agent(chat.model)
    retried = request.headers.get("x-stainless-retry-count", "0") != "0"  # OpenAI's clients send it
    media_type = "text/event-stream" if chat.stream else "application/json"
    if is_aside(chat.messages):
        return Written(media_type, partial(_answer_aside, daemon, name, chat))
    return Written(media_type, partial(_answer, daemon, name, chat, retried))


async def _answer(daemon: Daemon, name: str, chat: Chat, retried: bool, outlet: Outlet) -> None:
    def read() -> list[Said]:
        return [one.said for one in chat.messages if not one.is_instruction]

    has_parts = any(isinstance(one.content, list) for one in chat.messages)
    said = await run_sync(read) if has_parts else read()
    async with daemon.agent(name, create=True) as agent:
        message = new_message(agent, daemon.delivery, said, retried=retried)
        replaceable = bool(agent.deps.model.fallbacks)
        answer = Answer(name, message, outlet, with_usage=chat.wants_usage, replaceable=replaceable)
        if chat.stream:
            await _stream(daemon, name, message, answer)
        else:
            async with daemon.intake.send_and_wait(name, message) as answered:
                await answer.whole(answered.replies, answered.files)


async def _answer_aside(daemon: Daemon, name: str, chat: Chat, outlet: Outlet) -> None:
    async with daemon.agent(name) as agent:
        model, prompts, limit = agent.deps.model, agent.deps.prompts, agent.deps.request_limit
    reply = await answer_aside(model, prompts("aside"), chat.messages, limit)
    unsaved = Incoming(parts=(Text(chat.messages[-1].text),), time=daemon.clock())
    answer = Answer(name, unsaved, outlet, with_usage=chat.wants_usage, replaceable=False)
    await (answer.finish if chat.stream else answer.whole)([reply])


async def _stream(daemon: Daemon, name: str, message: Incoming, answer: Answer) -> None:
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
        events = listening.enter_context(
            daemon.subscribers.subscribe(name, unprompted=False, thoughts=False)
        )
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(follow)
            try:
                async with daemon.intake.send_and_wait(name, message) as answered:
                    listening.close()
                    await followed.wait()
                    await answer.finish(answered.replies, answered.files)
            except LucyError as error:
                listening.close()
                await followed.wait()
                await answer.fail(error)
