"""Following a folder whose server does not give every mail."""

from contextlib import suppress
from datetime import timedelta
from types import SimpleNamespace

import pytest
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from lucy.channels.chats.email import inbox
from lucy.channels.chats.email.imap import Folder, UnfetchedError
from lucy.channels.chats.email.loops import LoopBrake
from lucy.clock import system_clock

pytestmark = pytest.mark.anyio


class Mailbox:
    """An IMAP client with three mails, and the host that hears of them."""

    def __init__(self, errors):
        self.errors, self.seen, self.now = errors, [], system_clock()
        self.saved = inbox.Cursor(
            mailbox="", since=self.now, latest=self.now, validity=1
        ).model_dump_json()

    def select_folder(self, name, readonly):
        return {b"UIDVALIDITY": 1, b"UIDNEXT": 4}

    def search(self, criteria):
        return range(int(criteria[1].partition(":")[0]), 4)

    def fetch(self, uids, items):
        if error := self.errors.get(uid := uids[0]):
            raise error
        head = f"From: {uid}@example.org\r\n\r\n".encode()
        return {uid: {b"BODY[HEADER]": head, b"INTERNALDATE": self.now, b"RFC822.SIZE": 9}}

    def role(self, sender):
        self.seen.append(int(sender[0]))

    def is_pairing(self):
        return False

    async def save_cursor(self, cursor):
        self.saved = cursor

    async def connect(self, times):
        settings = SimpleNamespace(label="email", address="lucy@example.org")
        for _ in range(times):
            watcher = inbox.Inbox(settings, Folder(self, "INBOX", self.now), LoopBrake(9), None)
            with suppress(UnfetchedError):
                await watcher._catch_up(self, inbox.Cursor.model_validate_json(self.saved))


@pytest.mark.parametrize("error", [IMAPClientError("NO"), IMAPClientAbortError("BYE")])
async def test_a_mail_that_is_never_given_holds_up_no_other(error, monkeypatch):
    box = Mailbox({2: error})
    monkeypatch.setattr(inbox, "system_clock", lambda: box.now)
    monkeypatch.setattr(inbox, "MOST_TRIES", 4)
    await box.connect(3)
    assert box.seen == [1]
    await box.connect(2)
    assert box.seen == [1, 3] and [*inbox.Cursor.model_validate_json(box.saved).waiting] == [2]
    box.now += timedelta(minutes=2)
    await box.connect(1)
    assert not inbox.Cursor.model_validate_json(box.saved).waiting


async def test_an_outage_skips_no_mail(monkeypatch):
    box = Mailbox(dict.fromkeys((1, 2, 3), TimeoutError()))
    monkeypatch.setattr(inbox, "system_clock", lambda: box.now)
    await box.connect(20)
    box.errors, box.now = {}, box.now + timedelta(minutes=2)
    await box.connect(2)
    assert box.seen == [1, 2, 3]
