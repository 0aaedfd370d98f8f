"""What Lucy's mail looks like, when it stops writing, and where it connects."""

from copy import deepcopy
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy

import pytest

from lucy.channels.chats.chat import Button, Post, Upload
from lucy.channels.chats.email.loops import LoopBrake
from lucy.channels.chats.email.writing import as_command, compose
from lucy.channels.chats.markdown import render
from lucy.errors import LucyError
from lucy.settings.chats.email import MailServer, mail_server
from lucy.settings.schema import check_settings
from tests.support.mail import LUCY, text_of

ANN = "ann@example.org"
POST = Post(
    id="a" * 32,
    room=ANN,
    person=ANN,
    thread="1@example.org",
    follows=f"{'x' * 120}@example.org",
    is_answer=True,
    is_owners=True,
    text=render("**Så** <b>fint</b>"),
)


def written(post, subject=None):
    data = compose(post, LUCY, subject, None)
    assert data.isascii()
    return data, message_from_bytes(data, policy=policy.default)


def test_a_reply_keeps_its_thread_and_its_headers_stay_text():
    trick = "=?utf-8?q?a=0D=0ABcc:_eve@example.com?=\u2028\r\nCc: eve@example.com"
    data, mail = written(replace(POST, files=(Upload(trick, "text/plain\nX: y", b"1\n"),)), trick)
    assert f"References: <1@example.org> <{POST.follows}>".encode() in data
    assert not any(part[name] for part in mail.walk() for name in ("Bcc", "Cc", "X"))
    assert mail["Auto-Submitted"] == "auto-replied" and text_of(mail) == "Så <b>fint</b>"
    assert "<b>Så</b> &lt;b&gt;" in mail.get_body(("html",)).get_content()
    assert [file.get_content() for file in mail.iter_attachments()] == [b"1\n"]
    assert mail["Message-ID"] == written(POST)[1]["Message-ID"]


def test_a_bare_yes_answers_only_the_request_that_it_replies_to():
    buttons = Button("Allow", "", "/allow work/3"), Button("Deny", "", "/deny work/3")
    asking = written(replace(POST, buttons=buttons))[1]["Message-ID"].strip("<>")
    for text, parent, command in (
        ("Yes", asking, "/allow work/3"),
        ("allow\n\nThanks,\nAnn", asking, "/allow work/3"),
        ("No.", asking, "/deny work/3"),
        ("Stop!", None, "/stop"),
        ("/stop 2\n\nAnn", None, "/stop 2"),
        ("Yes", written(POST)[1]["Message-ID"].strip("<>"), None),
        ("Yes\nbut only tomorrow", asking, None),
        ("Yes\nTomorrow", asking, None),
        ("Stop the milk", None, None),
        ("Allow me", None, None),
    ):
        assert as_command(text, parent, "Ann Lee") == command, text


def test_the_brake_warns_then_ends_a_loop_but_not_a_burst():
    brake, now = LoopBrake(3), datetime(2027, 3, 2, tzinfo=UTC)
    for _ in range(3):
        assert not brake.warning(ANN)
        brake.wrote(ANN, now := now + timedelta(minutes=5), warned=False)
        assert all(brake.admits(ANN, "Ticket opened.", now) for _ in range(50))
    assert "continue" in brake.warning(ANN)
    brake.wrote(ANN, now, warned=True)
    assert brake.admits(ANN, "Sent before the warning.", now - timedelta(seconds=5))
    assert not brake.admits(ANN, "Ticket opened.", now + timedelta(minutes=5))
    reminded = deepcopy(brake)
    reminded.wrote(ANN, now + timedelta(minutes=20), warned=True)
    assert reminded.admits(ANN, "Half an hour has passed.", now + timedelta(minutes=31))
    assert brake.admits(ANN, "Continue, please.", now) and not brake.warning(ANN)


def test_only_this_machine_is_spoken_to_in_the_clear():
    for text, protocol, expected in (
        ("mail.example.org", "imap", ("mail.example.org", 993, True, False)),
        ("mail.example.org:587", "smtp", ("mail.example.org", 587, False, True)),
        ("imap://192.168.1.2", "imap", ("192.168.1.2", 143, False, True)),
        ("imap://127.0.0.1.example.org", "imap", ("127.0.0.1.example.org", 143, False, True)),
        ("smtp://[::1]:25", "smtp", ("::1", 25, False, False)),
    ):
        assert mail_server(text, protocol) == MailServer(*expected)


def test_a_bad_entry_says_what_to_fix():
    entry = {"service": "email", "address": "Lucy@gmail.com", "password": "x"}
    assert check_settings({"chats": [entry | {"owners": ["Ann@Example.org"]}]}).chats[0].owners == (
        ANN,
    )
    for change, advice in (
        ({"address": LUCY}, "name the servers"),
        ({"owners": ["lucy@gmail.com"]}, "an address of its own"),
        ({"guests": [f"Ann <{ANN}>"]}, "bare address"),
        ({"imap": "imaps://ann:hunter2@example.org"}, "no login"),
    ):
        with pytest.raises(LucyError, match=advice) as raised:
            check_settings({"chats": [entry | change]})
        assert "hunter2" not in str(raised.value)
