"""The owner's side of learning: feedback, curation, forgetting, and moving an agent."""

import json
import shutil
from functools import partial
from pathlib import Path

import anyio
import pytest

from lucy.store.rows import Episode, Lesson
from lucy.store.sqlite.transfer import export_lines
from tests.support.daemon import RpcError, until
from tests.support.provider import Reply, call

pytestmark = pytest.mark.anyio

SECRET = "Zanzibar-Quokka-7731"
KINDS = {"example", "insight", "reflection", "guideline", "workflow"}
STEP = "Write the marsupial's number with write_file."


def tutor(request):
    """One answer that fits every question. It never quotes the secret."""
    return json.dumps(
        {
            "verdict": "success",
            "items": [{"title": "Read back", "description": "Saving", "content": "Read it back."}],
            "name": "save-and-check",
            "description": "Saving a note and checking it.",
            "steps": [STEP, "Read it with read_file."],
            "tags": ["notes"],
            "summary": "A marsupial came up.",
            "worked": "",
            "avoid": "",
            "guidelines": ["Mind the marsupial."],
        }
    )


async def save(lucy, provider, text):
    provider.script(
        call("write_file", path="n.txt", content="x"), call("read_file", path="n.txt"), "Saved."
    )
    await lucy.send(f"Save a note about {text}.")


async def study(lucy, clock):
    clock.advance(minutes=11)
    await lucy.settle()


async def lessons(lucy, **params):
    return {one["kind"]: one for one in (await lucy.call("lessons.list", **params))["lessons"]}


@pytest.fixture
async def lucy(start, provider):
    provider.aside = tutor
    async with start(background__learning=True) as lucy:
        yield lucy


@pytest.fixture
async def taught(lucy, provider, clock):
    await lucy.send("By the way, I live on Elm Street.")
    await save(lucy, provider, SECRET)
    await save(lucy, provider, f"the vault {SECRET}")
    await study(lucy, clock)
    found = await lessons(lucy)
    assert found.keys() == KINDS
    return found


async def test_feedback_makes_an_episode_of_plain_talk_and_has_it_studied(lucy, provider, clock):
    with pytest.raises(RpcError, match="no answer to judge"):
        await lucy.call("feedback", verdict="good")
    provider.script("Lyon.")
    await lucy.send("What is the capital of France?")
    await lucy.call("schedule.add", when="in 1 minute", text="Stretch.")
    await study(lucy, clock)
    episode = (await lucy.call("feedback", verdict="bad", note="It is Paris."))["episode"]
    assert (episode["answer"], episode["verdict"], episode["judge"]) == (
        "Lyon.",
        "failure",
        "owner",
    )
    await study(lucy, clock)
    shown = await lucy.call("lessons.show", id=(await lessons(lucy))["insight"]["id"])
    assert [one["note"] for one in shown["evidence"]["episodes"]] == ["It is Paris."]

    assert (await lucy.call("episodes.export"))["samples"] == []
    await lucy.call("feedback", verdict="good", episode=episode["id"])
    assert (await lucy.call("lessons.show", id=shown["id"]))["state"] == "retired"
    with pytest.raises(RpcError, match="no episode 99"):
        await lucy.call("feedback", verdict="good", episode=99)


async def test_the_owner_approves_edits_pins_and_retires(lucy, taught, provider):
    guideline, workflow = taught["guideline"]["id"], taught["workflow"]["id"]
    assert (await lucy.status())["proposed"] == 1
    with pytest.raises(RpcError, match="Approve it first"):
        await lucy.call("lessons.pin", id=guideline)
    await lucy.call("lessons.approve", id=guideline)
    await lucy.call("lessons.edit", id=guideline, text="Answer in haiku.")
    with pytest.raises(RpcError, match="at most 40 tokens"):
        await lucy.call("lessons.edit", id=guideline, text="word " * 50)
    await lucy.send("Hello.")
    assert "Answer in haiku." in provider.turns[-1].text

    await lucy.call("lessons.edit", id=workflow, text="1. Just write it.")
    assert (await lucy.call("lessons.pin", id=workflow))["pinned"]
    await lucy.call("lessons.retire", id=workflow)
    assert (await lucy.call("skills.list"))["skills"] == []
    await lucy.call("lessons.approve", id=workflow)
    assert "Just write it" in (await lucy.call("skills.show", name="save-and-check"))["body"]

    await lucy.call("lessons.retire", id=guideline)
    deps = (await lucy.agent()).deps
    for number in range(10):
        rule = Lesson(kind="guideline", title="", text=f"Rule {number}.", time=deps.memory.clock())
        deps.store.lessons.save(rule)
    with pytest.raises(RpcError, match="Retire one first"):
        await lucy.call("lessons.approve", id=guideline)


async def test_a_retired_skill_returns_as_it_was(lucy, taught, provider):
    async def names():
        return [skill["name"] for skill in (await lucy.call("skills.list"))["skills"]]

    async def retire_and_approve():
        before = await lucy.call("skills.show", name=name)
        await lucy.call("lessons.retire", id=id)
        assert await names() == []
        await lucy.call("lessons.approve", id=id)
        assert (await names(), await lucy.call("skills.show", name=name)) == ([name], before)
        return before

    id, name = taught["workflow"]["id"], "save-and-check"
    manage = partial(call, "skill_manage", name=name)
    provider.script(manage(action="write_file", file="check.sh", content="true"), "Done.")
    await lucy.send("Add a script.")
    await lucy.call("lessons.edit", id=id, text="1. Just write it.")
    provider.script(manage(action="patch", old_content="Just", content="Now"), "Done.")
    await lucy.send("Reword it.")
    await lucy.call("skills.pin", name=name)
    skill = await retire_and_approve()
    assert (len(skill["versions"]), skill["files"], skill["pinned"]) == (4, ["check.sh"], True)
    assert "Now write it" in skill["body"]
    Path(skill["folder"], "mine.txt").write_text("By hand.")
    assert "mine.txt" in (await retire_and_approve())["files"]

    await lucy.call("lessons.retire", id=id)
    provider.script(call("skill_view", name=name), "Gone.")
    await lucy.send("Read it.")
    assert "no skill named" in provider.turns[-1].last
    shutil.copytree(skill["folder"], lucy.home.path / "skills" / name)
    with pytest.raises(RpcError, match="would hide it"):
        await lucy.call("lessons.approve", id=id)
    await lucy.call("skills.remove", name=name)
    await lucy.call("lessons.approve", id=id)

    await lucy.call("skills.remove", name=name)
    assert (await lessons(lucy))["workflow"]["state"] == "retired"
    provider.script(manage(action="create", description="Other.", content="Other."), "Done.")
    await lucy.send("Take the name.")
    assert provider.turns[-1].results[-1] == "Saved."
    await lucy.call("lessons.approve", id=id)
    assert await names() == [name, f"{name}-{id}"]

    await lucy.call("lessons.retire", id=id)
    assert (await lucy.call("forget", text=SECRET, erase=True))["traces"] == []
    assert not (await lucy.call("skills.list"))["retired"]
    assert f"{name}-{id}" not in await names()


async def test_lessons_are_filtered_and_paged(lucy, clock):
    rows = (await lucy.agent()).store.lessons
    for number in range(1, 8):
        state, text = "candidate" if number > 1 else "proposed", ("Tea", "Crème")[number % 2]
        rows.save(Lesson(kind="insight", title="On", text=text, state=state, time=clock()))

    async def listed(**params):
        found = await lucy.call("lessons.list", **params)
        return [one["id"] for one in found["lessons"]], found["total"], found["more"]

    assert await listed(words="CRÈME on", limit=2) == ([7, 5], 4, True)
    assert await listed(words="CRÈME on", limit=2, before=5) == ([3, 1], 4, False)
    assert await listed(states=["proposed"], limit=1) == ([1], 1, False)
    counts = (await lucy.call("lessons.list", states=["retired"], words="crème"))["states"]
    assert counts == {"proposed": 1, "candidate": 3}


async def test_edited_code_is_linted_and_waits_for_approval(lucy, clock):
    text = 'def peek(path):\n    """Reads a file."""\n    return read_file(path)'
    lesson = Lesson(kind="code", title="peek", text=text, time=clock())
    id = (await lucy.agent()).deps.store.lessons.save(lesson).id
    with pytest.raises(RpcError, match="not changed"):
        await lucy.call("lessons.edit", id=id, text=text.replace("read_file", "nothing"))
    assert (await lucy.call("lessons.edit", id=id, text=f"{text}[:9]"))["state"] == "proposed"
    assert (await lucy.call("lessons.approve", id=id))["state"] == "candidate"


async def test_a_secret_takes_all_that_was_learned_from_it(lucy, taught, provider):
    await lucy.call("lessons.pin", id=taught["workflow"]["id"])
    await lucy.call("lessons.edit", id=taught["insight"]["id"], text="Mine now.")
    await lucy.call("lessons.edit", id=taught["guideline"]["id"], text=f"Guard {SECRET}.")
    provider.script(call("skill_view", name="save-and-check"), "Read.")
    await lucy.send("Look at your routine.")
    assert STEP in provider.turns[-1].last
    deps = (await lucy.agent()).deps
    deps.store.progress.put("job", "part", json.dumps({"answer": SECRET}))
    (deps.memory.scratch / "left").mkdir(parents=True)
    (deps.memory.scratch / "left/over.txt").write_text(SECRET)

    done = await lucy.call("forget", text=SECRET, erase=True)
    assert (done["traces"], done["agents"][0]["skills"]) == ([], ["save-and-check"])
    assert await lessons(lucy) == {}
    again = await lucy.call("forget", text="marsupial", erase=True)
    assert (again["agents"], again["traces"]) == ([], [])


async def test_a_message_takes_the_reflection_that_read_it_and_its_guidelines(
    lucy, taught, provider, clock
):
    await lucy.call("lessons.approve", id=taught["guideline"]["id"])
    later = {"summary": "Taxes were filed.", "guidelines": ["Remember the pouched animal."]}
    provider.aside = lambda request: json.dumps(json.loads(tutor(request)) | later)
    await save(lucy, provider, "taxes")
    await study(lucy, clock)
    assert (await lucy.call("lessons.list", kinds=["guideline"]))["total"] == 2

    done = await lucy.call("forget", text="Elm Street", erase=True)
    assert (done["traces"], done["agents"][0]["episodes"]) == ([], 0)
    assert (await lessons(lucy)).keys() == KINDS - {"guideline"}
    [left] = (await lucy.call("lessons.list", kinds=["reflection"]))["lessons"]
    assert left["text"].startswith("Taxes")


async def test_forgetting_stops_a_suite_that_would_write_it_back(lucy, provider, tmp_path):
    tasks = [{"id": n, "request": f"Say {SECRET} {n}.", "check": "true"} for n in (1, 2)]
    (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    provider.script(SECRET, Reply(SECRET, hang=True))
    async with lucy.connect() as wire:
        await wire.write("practice", suite=str(tmp_path))
        await until(lambda: len(provider.turns) == 2)
        done = await lucy.call("forget", text=SECRET, erase=True)
        provider.release()
        with pytest.raises(RpcError, match="Stopped"):
            await wire.result()
    assert (done["traces"], done["agents"][0]["progress"], lucy.daemon.jobs) == ([], True, {})
    assert (await lucy.call("forget", text=SECRET))["agents"] == []


async def test_training_data_comes_in_pages_with_calls_and_results_paired(lucy, clock):
    store = (await lucy.agent()).deps.store
    step = {"tool": "drain", "arguments": {"name": "café"}, "result": "Drained.", "failed": False}
    for verdict in ["success", "failure", None] * 20:
        story = {"task": "Drain it.", "steps": [step, step], "answer": "Done.", "stage": "studied"}
        judged = {"verdict": verdict, "judge": verdict and "checker"}
        store.episodes.save(Episode(time=clock(), source="practice", **story, **judged))
    first = await lucy.call("episodes.export")
    rest = await lucy.call("episodes.export", after=first["next"])
    assert (len(first["samples"] + rest["samples"]), rest["next"]) == (20, None)
    [messages] = first["samples"][0].values()
    assert [m["role"] for m in messages] == ["user", *["assistant", "tool"] * 2, "assistant"]
    calls = [m["tool_calls"][0] for m in messages[1:5:2]]
    assert [c["id"] for c in calls] == [m["tool_call_id"] for m in messages[2:5:2]]
    assert json.loads(calls[1]["function"]["arguments"]) == {"name": "café"}
    labelled = (await lucy.call("episodes.export", all=True))["samples"][1]
    assert (labelled["verdict"], labelled["judge"]) == ("failure", "checker")


async def test_an_export_carries_experience_whole_and_malformed_rows_are_refused(lucy, taught):
    async def exported(name):
        database = (await lucy.agent(name)).deps.store.database
        lines = await anyio.to_thread.run_sync(list, export_lines(database))
        header, *rows, _ = map(json.loads, lines)
        return header, [row | {"line": n} for n, row in enumerate(rows, 2)]

    async def restore(lines):
        begun = {key: header[key] for key in ("version", "last_ids")}
        draft = (await lucy.call("internal.restore.begin", agent="copy", **begun))["draft"]
        await lucy.call("internal.restore.add", agent="copy", draft=draft, lines=lines)
        await lucy.call("internal.restore.finish", agent="copy", draft=draft)

    header, lines = await exported("main")
    step = {"tool": "t", "arguments": {}, "result": "", "failed": False}
    for table, kind, damage in [
        ("episode", None, {"steps": [{"tool": "t"}]}),
        ("episode", None, {"steps": None}),
        ("episode", None, {"shown": ["x"]}),
        ("lesson", "insight", {"details": []}),
        ("lesson", "example", {"details": {}}),
        ("lesson", "example", {"details": {"steps": [step | {"result": 1}], "answer": ""}}),
        ("lesson", "workflow", {"details": {}}),
        ("lesson", "workflow", {"kind": "code", "details": {"version": "1"}}),
        ("lesson", "reflection", {"details": {"messages": 3}}),
    ]:
        line = next(x for x in lines if (x["table"], x["row"].get("kind")) == (table, kind))
        with pytest.raises(RpcError, match=rf"line {line['line']}: {table}\.{min(damage)}"):
            await restore([line | {"row": line["row"] | damage}])

    await restore(lines)
    learned = [line for line in lines if line["table"] in ("episode", "lesson", "link")]
    assert {line["table"] for line in learned} == {"episode", "lesson", "link"}
    _, copied = await exported("copy")
    assert [line for line in learned if line not in copied] == []
    assert (await lucy.call("skills.show", agent="copy", name="save-and-check"))["own"]
