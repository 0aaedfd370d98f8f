"""Reading and writing Matrix events, with no server."""

import json

import httpx
import pytest

from lucy.channels.chats.chat import Post, TryLaterError
from lucy.channels.chats.formatted import Formatted
from lucy.channels.chats.markdown import render
from lucy.channels.chats.matrix import MatrixChat, content
from lucy.channels.chats.matrix.api import Api
from lucy.channels.chats.matrix.rooms import Room
from lucy.errors import InvalidInputError, LucyError
from lucy.settings.chats.matrix import MatrixSettings

ME = "@lucy:example.org"
REPLY = {"m.relates_to": {"m.in_reply_to": {"event_id": "$1"}}}


def text(body, **more):
    return {"msgtype": "m.text", "body": body} | more


def post(text):
    nowhere = dict.fromkeys(("person", "thread", "follows"))
    return Post(id="1", room="!r", is_answer=True, is_owners=True, text=text, **nowhere)


def api(answer):
    return Api(httpx.AsyncClient(base_url="http://mock", transport=httpx.MockTransport(answer)))


@pytest.mark.parametrize(
    ("said", "words"),
    [
        (text("> <@lucy:example.org> one\n> two\n\nThanks", **REPLY), "Thanks"),
        (text("> my own quote\n\nThanks", **REPLY), "> my own quote\n\nThanks"),
        (text("> <@ann:example.org> no reply\n\nHm"), "> <@ann:example.org> no reply\n\nHm"),
        (text("cat.png", msgtype="m.image"), ""),
        (text("Who is this?", msgtype="m.image", filename="cat.png"), "Who is this?"),
        (text(5), ""),
    ],
)
def test_only_the_senders_own_words_are_read(said, words):
    assert content.words(said) == words


@pytest.mark.parametrize(
    ("said", "is_mention"),
    [
        (text("hi", **{"m.mentions": {"user_ids": [ME]}}), True),
        (text("Lucy: hi", **{"m.mentions": {"room": True}}), False),
        (text("hi", **{"m.mentions": {"user_ids": ME}}), False),
        (text("lucy, hi"), True),
        (text(f"ask {ME}."), True),
        (text(f"ask {ME}.uk"), False),
        (text("I love Lucy"), False),
        (text("Lucy is a nice name"), False),
        (text(f"> <{ME}> quoted\n\nhi", **REPLY), False),
    ],
)
def test_what_counts_as_a_mention(said, is_mention):
    assert content.mentions(said, ME, "Lucy") == is_mention


def test_a_message_is_judged_by_who_was_there_when_it_was_sent():
    def member(user, now, before=None):
        was = {"unsigned": {"prev_content": {"membership": before}}} if before else {}
        about = {"content": {"membership": now, "displayname": 5}} | was
        return {"type": "m.room.member", "sender": "ann", "state_key": user} | about

    said = {"type": "m.room.message", "sender": "ann"}
    events = [said, member("bob", "invite"), said, member("bob", "leave", "invite"), said]
    room = Room().follow([member("ann", "join"), member(ME, "join"), *events])
    assert room.were_private(events, ME)[::2] == [True, False, True]

    public = {"history_visibility": "world_readable"}
    room.follow([{"type": "m.room.history_visibility", "state_key": "", "content": public}])
    assert not room.is_private("ann", ME)


def test_a_post_is_safe_and_fits_in_an_event():
    reply = post(render("**Hi** <img src=x> @room https://example.org/?q=secret"))
    plain, sealed = (content.text_content(reply, is_encrypted=one) for one in (False, True))
    assert "<b>Hi</b> &lt;img" in plain["formatted_body"] and plain["m.mentions"] == {}
    assert "<a " not in plain["formatted_body"] and "<a " in sealed["formatted_body"]

    for piece in Formatted.literal("https://" + "語" * 3990).split(MatrixChat.limit):
        written = content.text_content(post(piece), is_encrypted=True)
        assert written["body"] == piece.plain and len(json.dumps(written)) * 4 / 3 < 62_000


@pytest.mark.anyio
async def test_what_the_homeserver_answers_becomes_a_clear_error():
    with pytest.raises(TryLaterError) as asked:
        await api(lambda _: httpx.Response(429, headers={"Retry-After": "90"})).get("sync")
    assert asked.value.seconds == 90
    with pytest.raises(LucyError, match="does not answer as a Matrix server"):
        await api(lambda _: httpx.Response(200, text="<html>")).get("sync")

    large = api(lambda _: httpx.Response(200, content=bytes(content.LARGEST_FILE + 1)))
    for url in ("mxc://example.org/large", "mxc://../..", "https://example.org/a"):
        [file] = content.files_in(text("a", msgtype="m.file", url=url, info={"size": 1}), large)
        with pytest.raises(InvalidInputError):
            await file.fetch()


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"token": "t"}, "one of password"),
        ({"owners": ["ann"]}, "no Matrix id"),
        ({"owners": [ME]}, "of Lucy's own"),
    ],
)
def test_a_mistake_in_the_entry_is_named(keys, problem):
    entry = {"service": "matrix", "homeserver": "https://example.org", "user": ME, "password": "p"}
    with pytest.raises(ValueError, match=problem):
        MatrixSettings.model_validate(entry | keys)
