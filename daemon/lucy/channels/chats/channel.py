"""One chat, for as long as the daemon runs: messages in, posts out, typing, and reconnecting."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import anyio
from anyio.abc import TaskGroup, TaskStatus
from anyio.to_thread import run_sync

from lucy.channels.chats.chat import (
    PATIENCE,
    Button,
    Chat,
    Post,
    Received,
    RejectedError,
    TryLaterError,
    Upload,
    connector,
    explain,
)
from lucy.channels.chats.formatted import Formatted
from lucy.channels.chats.markdown import render
from lucy.channels.connecting import STEADY_AFTER, Reconnector
from lucy.logs import log
from lucy.media import media_type_of
from lucy.messages import Address, File, Outgoing
from lucy.service.chats.commands import notice_with_sign, with_sign
from lucy.service.chats.intake import ChatIntake
from lucy.service.chats.outlet import ChatOutlet
from lucy.service.daemon import Daemon
from lucy.settings.chats.entry import ChatSettings

TYPING_EVERY, LOOK_EVERY = 4.0, 0.2
ANSWER_PAUSES = (1, 5, 30)  # between tries at an answer that is in no outbox
MOST_ANSWERS = 20  # of those, on their way to one room


class ChatChannel(ChatIntake):
    """It is its adapter's `Host`."""

    _connection: Chat  # while it is connected
    _tasks: TaskGroup  # likewise

    def __init__(self, daemon: Daemon, chat: ChatSettings) -> None:
        super().__init__(daemon, chat)
        self._status = daemon.chats[chat.label]
        self._outlet = ChatOutlet(daemon, chat.label, self._send)
        self._reconnector = Reconnector()
        self._under_way = 0  # posts
        self._sent: set[str] = set()  # the posts of replies that have not gone out whole
        self._typing: dict[tuple[str, str | None], tuple[str, str]] = {}  # an agent and a key
        self._answering: dict[str, anyio.Lock] = {}  # by room

    async def run(self, *, task_status: TaskStatus[None]) -> None:
        task_status.started()  # the daemon waits for no service
        await self._reconnector.run(self._work, self._note_failure)

    async def take(self, received: Received) -> None:
        taken, place = await self.admit(received), (received.room, received.thread)
        if taken.answer:
            self._tasks.start_soon(self._answer, received, taken.answer)
        if taken.agent:
            if place not in self._typing:
                self._tasks.start_soon(self._show_typing, *place)
            self._typing[place] = taken.agent, received.key(self._label)

    def _note_failure(self, error: Exception) -> None:
        problem = explain(self._chat, error)
        if problem != self._status.problem:
            log.warning("chat.failed", chat=self._label, reason=problem)
        self._status.problem = problem

    async def _work(self) -> None:
        connect = await run_sync(connector, self._chat)  # a library can take seconds to load
        folder = self._daemon.home.chat(self._label)
        self._typing.clear()
        with anyio.fail_after(PATIENCE) as connecting:
            async with connect(self._chat, folder) as chat, anyio.create_task_group() as tasks:
                connecting.deadline = float("inf")
                self._connection, self._tasks = chat, tasks
                log.info("chat.connected", chat=self._label)
                self._status.account, self._status.problem = chat.account, None
                tasks.start_soon(self._listen)
                tasks.start_soon(self._outlet.run)
                await self._reconnector.reset_once_steady()

    async def _listen(self) -> None:
        try:
            await self._connection.listen(self)
        except Exception:
            with anyio.move_on_after(STEADY_AFTER):  # a post that is cut off may arrive twice
                while self._under_way:
                    await anyio.sleep(0.01)
            raise

    async def _send(self, agent: str, message: Outgoing, files: list[File]) -> None:
        if message.is_notice:  # it may quote a call's arguments or a guest, and must show all of it
            text = Formatted.literal(notice_with_sign(message.text, self._chat.command_sign))
        else:
            text = render(message.text)
        is_foreign = message.is_owners and agent != self._chat.agent
        if is_foreign:
            text = Formatted.literal(f"[{agent}] ") + text
        identity = f"{agent} {message.id} {message.time.isoformat()}"
        posts = self._posts(identity, message.reply_to or Address(), text, message.is_owners)
        posts = [replace(post, is_answer=bool(message.answers)) for post in posts]
        if posts and files:
            uploads = (Upload(f.name, media_type_of(f.name, f.data), f.data) for f in files)
            posts[-1] = replace(posts[-1], files=tuple(uploads))
        if posts and message.approval and message.is_owners:
            call = f"{agent}/{message.approval}" if is_foreign else message.approval
            buttons = Button("Allow", "👍", f"/allow {call}"), Button("Deny", "👎", f"/deny {call}")
            posts[-1] = replace(posts[-1], buttons=buttons)
        await self._post(posts)

    async def _answer(self, received: Received, text: str) -> None:
        is_owners = not received.is_group and self.role(received.sender) == "owner"
        key, room = received.key(self._label), received.room
        said = Formatted.literal(with_sign(text, self._chat.command_sign))
        posts = self._posts(key, received.address, said, is_owners)
        turn = self._answering.setdefault(room, anyio.Lock())
        if turn.statistics().tasks_waiting >= MOST_ANSWERS:
            return
        async with turn:
            for pause in ANSWER_PAUSES:
                try:
                    await self._post(posts)
                    return
                except RejectedError:
                    return
                except Exception as error:
                    await anyio.sleep(error.seconds if isinstance(error, TryLaterError) else pause)

    def _posts(self, identity: str, to: Address, text: Formatted, is_owners: bool) -> list[Post]:
        pieces = text.split(self._connection.limit, self._connection.most_spans)
        return [
            Post(
                id=hashlib.sha256(f"{identity} {number}".encode()).hexdigest()[:32],
                room=str(to.reply_to),
                person=to.person,
                thread=to.correlation,
                follows=None if to.id is None else str(to.id),
                is_answer=True,
                is_owners=is_owners,
                text=piece,
            )
            for number, piece in enumerate(pieces)
        ]

    async def _post(self, posts: list[Post]) -> None:
        """A second try goes on where the first stopped."""
        for post in (one for one in posts if one.id not in self._sent):
            self._under_way += 1
            try:
                with anyio.fail_after(PATIENCE * (5 if post.files else 1)):
                    await self._connection.send(post)
            except RejectedError as error:
                raise type(error)(explain(self._chat, error)) from None
            except TryLaterError:
                raise
            except Exception as error:
                if (problem := explain(self._chat, error)) != self._status.sending_problem:
                    log.warning("chat.unsent", chat=self._label, reason=problem)
                self._status.sending_problem = problem
                raise
            finally:
                self._under_way -= 1
            self._status.sending_problem = None
            self._sent.add(post.id)
        self._sent -= {post.id for post in posts}

    async def _show_typing(self, room: str, thread: str | None) -> None:
        async def show(is_on: bool) -> None:
            with suppress(Exception), anyio.move_on_after(TYPING_EVERY):
                await self._connection.typing(room, thread, is_on)

        due = 0.0
        while self.is_answering(*self._typing[room, thread]):
            if anyio.current_time() >= due:
                due = anyio.current_time() + TYPING_EVERY
                await show(True)
            await anyio.sleep(LOOK_EVERY)
        del self._typing[room, thread]
        if due:
            await show(False)
