import json
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from lucy import LucyError
from lucy.importers import read
from lucy.service.methods.importing import Item


def node(parent, role, *parts, content_type="text", **more):
    content = {"content_type": content_type, "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content} | more}


CHATGPT = {
    "id": "c1",
    "title": None,
    "create_time": 1710495000.5,
    "current_node": "g",
    "mapping": {
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "Be brief."),
        "b": node("a", "user", "Hidden.", metadata={"is_visually_hidden_from_conversation": True}),
        "c": node("b", "user", {"asset_pointer": "x"}, "Where?", content_type="multimodal_text"),
        "old": node("c", "assistant", "A reply that was regenerated."),
        "d": node("c", "assistant", "search()", recipient="web"),
        "e": node("d", "tool", "Results."),
        "f": node("e", "assistant", 'In \ue200entity\ue202["city","Porto"]\ue201.\ue200cite\ue201'),
        "g": node("f", "user", {"text": "Thanks."}, content_type="multimodal_text"),
    },
}
CLAUDE = {
    "uuid": "c2",
    "chat_messages": [
        {
            "uuid": "m1",
            "sender": "human",
            "text": "Read this.",
            "created_at": "2024-03-15T09:30:00Z",
            "attachments": [{"file_name": "plan.txt", "extracted_content": "Sail in May."}],
        },
        {
            "uuid": "m2",
            "sender": "assistant",
            "text": "Hmm. Done.",
            "content": [
                {"type": "thinking", "thinking": "Hmm."},
                {"type": "text", "text": "Done."},
            ],
        },
    ],
}


def sent(message):
    return [{"function": {"name": "send_message", "arguments": json.dumps({"message": message})}}]


LETTA = {
    "blocks": [
        {"id": "b0", "label": "Trip plan", "value": "Sail.", "read_only": True},
        {"id": "b1", "label": "human", "value": "Ana."},
        {"id": "b2", "label": "chores", "value": "Tidy."},
    ],
    "agents": [
        {"name": "night", "agent_type": "sleeptime_agent", "block_ids": ["b1", "b2"]},
        {
            "name": "Sam",
            "block_ids": ["b0", "b1"],
            "passages": [{"text": "Ana sails."}],
            "messages": [
                {"role": "system", "content": "You are Sam."},
                {"role": "user", "content": '{"type": "heartbeat"}'},
                {"role": "user", "content": [{"text": '{"type":"user_message","message":"Hi."}'}]},
                {"role": "assistant", "content": "A thought.", "tool_calls": sent("Hello.")},
                {"role": "tool", "content": "OK"},
            ],
        },
    ],
}


@pytest.fixture
def reading(tmp_path):
    def reading(found, name="conversations.json"):
        (tmp_path / name).write_text(json.dumps(found))
        return read(tmp_path / name)

    return reading


def said(reading):
    return [(item.role, item.text) for item in (Item(**item) for item in reading.items)]


def zipped(path, files):
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("current", ["g", None])
def test_chatgpt_gives_what_was_on_the_screen(reading, current):
    found = reading([CHATGPT | {"current_node": current}])
    assert said(found) == [("user", "Where?"), ("assistant", "In Porto."), ("user", "Thanks.")]
    assert found.items[0]["time"] == "2024-03-15T09:30:00.500000+00:00"


def test_claude_gives_speech_and_attachments_but_not_thinking(reading):
    expected = [("user", "Read this."), (None, "plan.txt\n\nSail in May."), ("assistant", "Done.")]
    assert said(reading([CLAUDE])) == expected


def test_a_zip_of_split_files_holds_the_same_messages(reading, tmp_path):
    files = {
        f"x/conversations-00{n}.json": json.dumps([c]) for n, c in enumerate([CHATGPT, CLAUDE])
    }
    both = read(zipped(tmp_path / "a.zip", files)), reading([CHATGPT, CLAUDE])
    first, second = ([item["fingerprint"] for item in found.items] for found in both)
    assert first == second


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"conversations.json": " " * 20_000_000}, "too much for a zip of its size"),
        ({"notes.txt": ""}, "no conversations.json"),
        ({"conversations.json": "[\n{"}, "conversations.json, line 2: not JSON"),
        ({"conversations.json": '[{"chat_messages": [{}]}]'}, "conversation 1: .*sender"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(LucyError, match=cause):
        read(zipped(tmp_path / "a.zip", files))


def test_a_cycle_of_messages_is_refused(reading):
    with pytest.raises(LucyError, match="own ancestor"):
        reading([{"current_node": "a", "mapping": {"a": node("a", "user", "Hi.")}}])


@pytest.mark.parametrize("found", [LETTA, json.dumps(LETTA)])
def test_a_letta_file_gives_the_agent_that_talks(reading, found):
    agent = reading(found, "sam.af")
    assert [(b.name, b.read_only) for b in agent.blocks] == [("human", False), ("trip_plan", True)]
    assert said(agent) == [
        ("user", "Hi."),
        ("assistant", "Hello."),
        (None, "Block chores\n\nTidy."),
        (None, "Archival memory\n\nAna sails."),
    ]
    assert "night" in agent.notes[0]
