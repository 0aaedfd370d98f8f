"""Chat in a terminal: one prompt that stays open, with everything else drawn above it."""

import asyncio
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition, is_searching
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from lucy.cli.chat import slash
from lucy.cli.chat.conversation import Conversation
from lucy.cli.chat.screen import Screen
from lucy.cli.connection import new_agent_warning
from lucy.cli.output import counted
from lucy.client import Client, Json


def chat_in_terminal(client: Client, status: Json, *, thoughts: bool) -> None:
    screen = Screen()
    screen.banner(client.agent, status["model"]["name"])
    if status["agent"] and (waiting := status["agent"]["approvals"]):
        screen.note(f"{counted(waiting, 'call')} waiting for your approval: see /approvals")
    if news := new_agent_warning(client.agent, status):
        screen.problem(news)
    screen.flush()
    try:
        events = client.subscribe(thoughts=thoughts, acknowledge=True)
        asyncio.run(_run(Conversation(client, screen), events))
    finally:
        screen.flush()


async def _run(chat: Conversation, events: Iterator[Json]) -> None:
    # Its history is in memory only: a file would be a copy that forgetting cannot reach.
    session: PromptSession[None] = PromptSession(
        chat.screen.prompt,
        multiline=True,
        prompt_continuation=chat.screen.margin,
        key_bindings=_keys(chat),
        erase_when_done=True,
        refresh_interval=0.1,
    )
    # After printing, the terminal is asked where its cursor is. A dead SSH link never answers.
    session.app.after_render += lambda app: chat.confirm() if app.renderer.height_is_known else None
    session.app.key_processor.before_key_press += lambda _: chat.confirm()
    prompt = asyncio.create_task(session.prompt_async())
    listening = asyncio.create_task(chat.listen(events))
    talking = asyncio.create_task(chat.talk())
    tasks = [prompt, listening, talking]
    await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    talking.cancel()
    if session.app.is_running and not session.app.is_done:
        session.app.exit()
    else:
        prompt.cancel()
    chat.client.close()
    await asyncio.wait([prompt, listening], timeout=5)  # for a message that is on its way
    listening.cancel()
    for outcome in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome


def _keys(chat: Conversation) -> KeyBindings:
    keys = KeyBindings()

    @Condition
    def line_is_empty() -> bool:
        return not get_app().current_buffer.text

    @keys.add("enter", filter=~is_searching)
    @keys.add("c-j", filter=~is_searching)  # Enter, when typed before the prompt was ready
    def submit(event: KeyPressEvent) -> None:
        text = event.current_buffer.text.rstrip()
        event.current_buffer.reset(append_to_history=bool(text))
        if slash.is_command(text):
            event.app.create_background_task(slash.run(chat, text))
        elif text:
            chat.say(text)

    @keys.add("escape", "enter")
    def new_line(event: KeyPressEvent) -> None:
        event.current_buffer.newline(copy_margin=False)

    @keys.add("c-c", filter=~is_searching)
    @keys.add("<sigint>")
    def interrupt(event: KeyPressEvent) -> None:
        if chat.busy:
            event.app.create_background_task(chat.stop_turn())
        else:
            event.current_buffer.reset()

    @keys.add("c-d", filter=line_is_empty)
    def leave(event: KeyPressEvent) -> None:
        if not chat.leaving:
            chat.leave()
        elif not event.app.is_done:
            event.app.exit()

    return keys
