import json

import pytest

from lucy import LucyError
from lucy.service.methods.importing import Item
from tests.support.files import texts, zipped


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
def reading(reading):
    def as_json(found, name="conversations.json"):
        return reading(name, found if isinstance(found, bytes) else json.dumps(found))

    return as_json


def said(reading):
    return [(item.role, item.text) for item in (Item(**item) for item in reading.items)]


@pytest.mark.parametrize("current", ["g", None])
def test_chatgpt_gives_what_was_on_the_screen(reading, current):
    found = reading([CHATGPT | {"current_node": current}])
    assert said(found) == [("user", "Where?"), ("assistant", "In Porto."), ("user", "Thanks.")]
    assert found.items[0]["time"] == "2024-03-15T09:30:00.500000+00:00"


def test_claude_gives_speech_and_attachments_but_not_thinking(reading):
    expected = [("user", "Read this."), (None, "plan.txt\n\nSail in May."), ("assistant", "Done.")]
    assert said(reading([CLAUDE])) == expected


@pytest.mark.parametrize(("leaf", "expected"), [(None, "abde"), ("c", "abc")])
def test_claude_gives_only_the_branch_that_was_on_the_screen(reading, leaf, expected):
    root = "00000000-0000-4000-8000-000000000000"
    parents = {"first try": root, "a": root, "b": "a", "c": "b", "d": "b", "e": "deleted"}
    messages = [
        {"uuid": id, "parent_message_uuid": up, "sender": "human", "text": id, "created_at": n + 1}
        for n, (id, up) in enumerate(parents.items())
    ]
    found = reading([{"chat_messages": messages, "current_leaf_message_uuid": leaf}])
    assert texts(found) == list(expected)


def test_a_zip_of_split_files_holds_the_same_messages(reading):
    files = {
        f"x/conversations-00{n}.json": json.dumps([c]) for n, c in enumerate([CHATGPT, CLAUDE])
    }
    both = reading(zipped(files), "a.zip"), reading([CHATGPT, CLAUDE])
    first, second = ([item["fingerprint"] for item in found.items] for found in both)
    assert first == second


def test_openais_privacy_export_is_read_without_its_uploads(reading):
    inner = zipped({"conversations.json": json.dumps([CHATGPT]), "upload.zip": "Broken."})
    files = {"Activity/Conversations_1-chatgpt-0001.zip": inner, "Activity/Files_1.zip": "Broken."}
    assert said(reading(zipped(files), "a.zip")) == said(reading([CHATGPT]))


def nested(depth):
    return {"a.zip": zipped(nested(depth - 1))} if depth else {"conversations.json": "[]"}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"conversations.json": " " * 20_000_000}, "too much for a zip of its size"),
        ({f"{n}.zip": zipped({"a.txt": " " * 9_000_000}) for n in "ab"}, "too much for a zip"),
        (nested(4), "nested over 4 deep"),
        ({"a.zip": "PK"}, "a.zip, a.zip: it is broken"),
        ({"notes.txt": ""}, "no conversations.json"),
        ({"conversations.json": "[\n{"}, "conversations.json, line 2: not JSON"),
        ({"conversations.json": '[{"chat_messages": [{}]}]'}, "conversation 1: .*sender"),
    ],
)
def test_a_bad_zip_is_refused_with_the_cause(reading, files, cause):
    with pytest.raises(LucyError, match=cause):
        reading(zipped(files), "a.zip")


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


def test_a_letta_skill_is_archived_and_the_owner_is_told(reading):
    files = {"SKILL.md": "Tie a bowline.", "scripts/run.py": "print()"}
    skills = [{"name": "knots", "files": files}, {"name": "slack", "source_url": "letta:slack"}]
    agent = reading({"agents": [{"name": "Sam"}], "skills": skills}, "sam.af")
    assert texts(agent) == ["Skill knots, SKILL.md\n\nTie a bowline."]
    assert agent.notes == [
        "the skill knots was not installed; its instructions go to the archive.",
        "the skill slack was not installed; the file only names it.",
    ]
