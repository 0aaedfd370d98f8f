"""A chat service in this process, for testing what all services share."""

import itertools
from collections import defaultdict
from contextlib import asynccontextmanager

import anyio

from lucy.channels.chats.chat import Received
from tests.support.daemon import until


class FakeChat:
    """It gives each message after the cursor, and a person's private room has their id."""

    account = "@lucy"
    limit = 500
    most_spans = None

    def __init__(self):
        self.messages = []
        self.posts = defaultdict(list)  # by room
        self.errors = {}  # what sending to a room raises
        self.typed = []
        self._ids = itertools.count(1)

    @asynccontextmanager
    async def connect(self, settings, folder, *, visiting=False):
        yield self

    async def listen(self, host):
        self.host, at = host, int(host.cursor() or 0)
        while True:
            await until(lambda at=at: len(self.messages) > at, patience=None)
            await host.take(self.messages[at])
            await host.save_cursor(str(at := at + 1))

    async def send(self, post):
        await anyio.lowlevel.checkpoint()
        if error := self.errors.get(post.room):
            raise error
        self.posts[post.room].append(post)

    async def typing(self, room, thread, is_on):
        self.typed.append((room, is_on))

    def write(self, sender, text, *, group=None, **more):
        about = {"id": str(next(self._ids)), "room": group or sender, "is_group": bool(group)}
        self.messages.append(Received(sender=sender, text=text, **about | more))

    async def taken(self):
        await until(lambda: hasattr(self, "host") and self.host.cursor() == str(len(self.messages)))

    async def next_in(self, room, before):
        await until(lambda: len(self.posts[room]) > before, patience=60)
        return self.posts[room][before]

    async def ask(self, sender, text, *, group=None, **more):
        before = len(self.posts[group or sender])
        self.write(sender, text, group=group, **{"is_addressed": True} | more)
        return (await self.next_in(group or sender, before)).text.plain

    def texts(self, room):
        return [post.text.plain for post in self.posts[room]]
