import json
import re
import signal
import sys
from functools import partial

import anyio
import pytest
from anyio.to_thread import run_sync
from click.testing import CliRunner
from skills_ref import validate

from lucy.agent.guided.hints import examples_in
from lucy.cli.skills import skills
from lucy.learning.evolve.edits import Edit, apply
from lucy.learning.evolve.evolution import split
from lucy.learning.practice.suite import Task, read_suite
from lucy.memory.cause import Cause
from lucy.memory.skills import Draft
from lucy.memory.skills.examples import EXAMPLES
from lucy.memory.skills.skill import read_skill
from tests.support.daemon import RpcError, until
from tests.support.provider import Reply
from tests.support.skills import write_skill

pytestmark = pytest.mark.anyio

BODY = "Greet the guest.\nBe brief."
RULE = "Always say please."
STEPS = {"fail": "This task failed", "succeed": "This task succeeded", "merge": "Merge them"}


def make_suite(folder, size=3):
    """Returns the ids learned from, and those held out."""
    check = 'test "$LUCY_ANSWER" = please'
    tasks = [{"id": n, "request": f"Greet guest {n}.", "check": check} for n in range(size)]
    (folder / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
    return [[task.id for task in part] for part in split(read_suite(folder).tasks)]


def guest(request):
    return int(re.search(r"Greet guest (\d+)", request.text)[1])


def has_rule(request):
    return any(RULE in result for result in request.results)


def patch(*edits):
    return json.dumps({"cause": "It was rude.", "edits": edits})


def analyst(provider, **answers):
    def answer(request):
        step = next((step for step, sign in STEPS.items() if sign in request.last), "draft")
        return answers[step](request) if callable(answers[step]) else answers[step]

    provider.aside = answer


def asked(provider, step):
    return [request for request in provider.asides if STEPS[step] in request.last]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


async def command(*arguments):
    done = await run_sync(partial(CliRunner().invoke, skills, [*map(str, arguments)]))
    assert done.exit_code == 0, (done.output, done.exception)
    return done.stdout


@pytest.fixture(autouse=True)
def obedient(provider):
    provider.default = lambda request: "please" if has_rule(request) else "hello"
    analyst(provider, fail=patch({"new": RULE}), succeed=patch())


@pytest.fixture
def evolve(lucy, tmp_path):
    make_suite(tmp_path)
    return partial(lucy.call, "skills.evolve", name="greet", suite=str(tmp_path))


@pytest.fixture
def yours(home):
    return write_skill(home.path / "skills/greet", body=BODY)


async def test_a_long_own_skill_is_read_whole_and_a_win_is_its_next_version(lucy, evolve, provider):
    deps = (await lucy.agent()).deps
    body = "Greet them warmly.\n" * (deps.budget.message // 4)
    deps.memory.skills.save(Draft("greet", "Greets.", body).checked(), Cause("lucy", "written"))

    report = await evolve(max_steps=1)

    assert report["kept"]["version"] == 2
    assert (report["held_out"]["without"]["passed"], report["held_out"]["passed"]) == (0, 1)
    assert all(len(request.results) == 2 for request in provider.turns)
    assert deps.memory.skills.read("greet") == f"{body}\n{RULE}"
    assert validate(deps.memory.skills.get("greet").folder) == []
    assert not list(deps.memory.scratch.iterdir())
    (held,) = report["held_out"]["gains"]
    assert held not in map(guest, provider.asides)


async def test_only_an_explicit_draft_makes_a_new_skill(lucy, evolve, provider, home):
    with pytest.raises(RpcError, match=r"no skill named 'greet'.*--draft"):
        await evolve()
    with pytest.raises(RpcError, match="cannot name a skill"):
        await evolve(name="../greet", draft="Greeting")
    assert not provider.requests
    analyst(provider, draft='{"steps": ["Say hello."]}', fail=patch({"new": RULE}))

    report = await evolve(draft="Greeting: for guests")

    assert (report["draft"], report["kept"]["version"]) == ("1. Say hello.", 1)
    assert (await lucy.call("skills.show", name="greet"))["body"] == f"1. Say hello.\n\n{RULE}"
    assert validate(home.agent("main") / "skills/greet") == []
    with pytest.raises(RpcError, match="drop --draft"):
        await evolve(draft="Greeting")


@pytest.mark.parametrize("place", ["skills", "agents/main/skills"])
async def test_a_persons_skill_loses_nothing_and_the_printed_undo_works(
    lucy, home, tmp_path, place
):
    make_suite(tmp_path)
    await lucy.agent()
    text = f"---\nname: greet # mine\ndescription: Greets.\nlicense: MIT\n---\n\n{BODY}\n"
    folder = write_skill(home.path / place / "greet", text=text.replace("\n", "\r\n"))
    (folder / "logo.png").write_bytes(b"\x89PNG\0\xff")
    before, copy = contents(folder), home.agent("main") / "skills/greet"

    printed = await command("evolve", "greet", tmp_path)

    assert f"+{RULE}" in printed
    assert re.search(r"before: 0 of 1 passed.*\n.*after: 1 of 1 passed", printed)
    assert contents(copy) == before | {"SKILL.md": before["SKILL.md"] + f"\r\n{RULE}\r\n".encode()}
    assert validate(copy) == []
    assert contents(home.path / re.search(r"unchanged in (\S+)\. ", printed)[1]) == before
    assert RULE in (await lucy.call("skills.show", name="greet"))["body"]

    undo = printed.partition("To undo: lucy skills ")[2].split()
    await command(*undo, *["--yes"] * ("remove" in undo))
    assert (await lucy.call("skills.show", name="greet"))["body"] == BODY
    assert contents(folder) == before


async def test_overlapping_edits_and_one_to_a_missing_file_are_withheld(
    lucy, evolve, provider, yours
):
    merged = patch(
        {"old": "Greet the", "new": "Hail the"},
        {"old": "the guest", "new": "the visitor"},
        {"file": "../notes.md", "new": "Smile."},
        {"old": "Be brief.", "new": RULE},
    )
    analyst(provider, fail=lambda r: patch({"new": f"{RULE} {guest(r)}"}), merge=merged)

    report = await evolve()

    assert {edit["new"]: edit["reason"] for edit in report["withheld"]} == {
        "Hail the": "it overlaps another edit",
        "the visitor": "it overlaps another edit",
        "Smile.": "the skill has no such text file",
    }
    shown = await lucy.call("skills.show", name="greet")
    assert (shown["body"], shown["files"]) == (f"Greet the guest.\n{RULE}", [])


async def test_a_fix_that_never_passes_is_discarded(evolve, provider, yours, home):
    analyst(provider, fail=lambda r: patch({"new": f"Bow {r.last.count('Tried, and')} times."}))

    report = await evolve()

    assert [one["reason"] for one in report["discarded"]] == ["none of 3 fixes made it pass"] * 2
    assert (report["diff"], report["kept"], report["held_out"]) == ("", None, None)
    assert (len(provider.asides), len(provider.turns)) == (2 * 3, 2 + 2 * 3)
    assert not (home.agent("main") / "skills/greet").exists()


async def test_a_skill_that_scores_worse_is_not_kept(lucy, provider, yours, tmp_path):
    _, (held,) = make_suite(tmp_path)
    provider.default = lambda r: "please" if has_rule(r) != (guest(r) == held) else "hello"

    printed = await command("evolve", "greet", tmp_path)

    assert f"Regression: task {held}\nNothing was kept. It did not beat" in printed
    assert (await lucy.call("skills.show", name="greet"))["body"] == BODY


async def test_patches_merge_level_by_level_in_a_small_window_and_a_tie_is_not_kept(
    start, provider, yours, tmp_path
):
    taught, _ = make_suite(tmp_path, 9)
    provider.default = "please"

    def wordy(request):
        return patch({"new": f"Note {re.findall(r'[0-9]+', request.last)}." + " word" * 350})

    analyst(provider, succeed=wordy, merge=wordy)
    async with start(window=4096) as lucy:
        report = await lucy.call("skills.evolve", name="greet", suite=str(tmp_path))

    assert len(asked(provider, "succeed")) == report["patches"] == len(taught)
    assert 2 < len(asked(provider, "merge")) < len(taught)
    assert all(request.last.endswith('"..."}]}.') for request in provider.asides)
    assert report["diff"].count("+Note") == 1
    assert (report["held_out"]["passed"], report["kept"], provider.refusals) == (3, None, [])


async def test_an_invalid_result_is_not_even_tried(evolve, provider, yours):
    provider.default = "please"
    analyst(
        provider,
        succeed=lambda r: patch({"new": f"Note {guest(r)}."}),
        merge=patch({"old": BODY, "new": ""}),
    )
    report = await evolve()
    assert "not a valid skill" in report["reason"]
    assert (report["held_out"], report["kept"]) == (None, None)


@pytest.mark.parametrize("edited", [False, True])
async def test_after_ctrl_c_it_resumes_unless_the_skill_has_changed(
    lucy, provider, yours, tmp_path, edited
):
    _, (held,) = make_suite(tmp_path)
    obey = provider.default
    provider.default = lambda r: Reply(hang=True) if guest(r) == held else obey(r)
    arguments = ["skills", "evolve", "greet", str(tmp_path), "--json"]
    async with await anyio.open_process([sys.executable, "-m", "lucy", *arguments]) as process:
        await until(lambda: held in map(guest, provider.turns))
        process.send_signal(signal.SIGINT)
        assert await process.wait() == 130
    await until(lambda: not lucy.daemon.jobs)
    assert not list((await lucy.agent()).deps.memory.scratch.iterdir())
    provider.default = obey
    provider.requests.clear()
    if edited:
        write_skill(yours, body="Wave.")

    printed = await command(*arguments[1:])  # with the log of the daemon in this process
    assert json.JSONDecoder().raw_decode(printed, printed.index("{\n"))[0]["kept"]
    assert len(provider.requests) == (8 if edited else 2)


async def test_an_edit_made_meanwhile_is_not_hidden(lucy, evolve, provider, yours):
    def meddle(_):
        write_skill(yours, body="Wave.")
        return patch({"new": RULE})

    analyst(provider, fail=meddle)
    with pytest.raises(RpcError, match="changed meanwhile"):
        await evolve()
    assert (await lucy.call("skills.show", name="greet"))["body"] == "Wave."


@pytest.mark.meaning
async def test_a_guided_model_drafts_from_the_suites_tools_and_evolves_the_draft(
    start, provider, tmp_path
):
    make_suite(tmp_path)
    tool = '@tool\ndef bow() -> str:\n    """Bend at the waist."""\n    return "Bowed."\n'
    (tmp_path / "tools.py").write_text(f"from lucy.tool_api import tool\n{tool}")

    def answer(request):
        if "bow: Bend at the waist." in request.last and "first draft" in request.last:
            return '{"steps": ["Bow."]}'
        if STEPS["fail"] in request.last:
            return patch({"new": RULE})
        said = "please" if RULE in request.text else "hello"
        return json.dumps({"tool": "send_message", "message": said})

    provider.default = answer
    async with start(window=3072, model__tool_mode="guided") as lucy:
        given = {"name": "greet", "suite": str(tmp_path), "draft": "Greets a guest."}
        report = await lucy.call("skills.evolve", **given)
    assert (report["draft"], report["kept"]["version"], provider.refusals) == ("1. Bow.", 1, [])


async def test_a_suite_of_one_task_is_refused(evolve, tmp_path, yours):
    (tmp_path / "tasks.jsonl").write_text('{"id": 1, "request": "Hi.", "check": "true"}')
    with pytest.raises(RpcError, match="two or more tasks"):
        await evolve()


def test_edits_are_placed_in_the_frozen_text_and_repeats_count_once():
    edits = [
        Edit(new="x"),
        Edit(old="c", new="a"),
        Edit(file="./skill.md", new=" x "),
        Edit(old="a", new="c"),
        Edit(new="y"),
        Edit(old="b", new="twice"),
        Edit(file="notes.md", new="z"),
    ]
    applied = apply({"SKILL.md": "a b b c", "notes.md": "n\n"}, edits)
    assert applied.texts == {"SKILL.md": "c b b a\n\nx\n\ny", "notes.md": "n\n\nz\n"}
    assert [edit.new for edit in applied.withheld] == ["twice"]


def test_a_task_with_a_demo_is_learned_from_and_not_held_out():
    tasks = [Task(id=id, request="Greet.", check="true") for id in range(3)]
    for at, task in enumerate(tasks):
        shown = task.model_copy(update={"demo": ("greet()",)})
        assert shown in split([*tasks[:at], shown, *tasks[at + 1 :]])[0]


def test_a_skills_examples_are_read_as_an_editor_saves_them(tmp_path):
    call = {"tool": "bow", "arguments": {}, "result": "Bowed."}
    line = json.dumps({"task": "Greet Zoë.", "steps": [call], "answer": "Hi."}, ensure_ascii=False)
    text = f'\ufeff{line}\r\n\r\nMore of them\r\n{{"steps": []}}\r\n{line}'
    (tmp_path / EXAMPLES).write_bytes(text.encode())
    (tmp_path / "SKILL.md").write_text("---\nname: greet\ndescription: Greets.\n---\nBow.")
    skill = read_skill(tmp_path / "SKILL.md", "home")
    broken, lacking = (one for one in skill.problems if EXAMPLES in one)
    assert "Line 3" in broken and "Line 4" in lacking and "task: Field required" in lacking
    found = examples_in(skill)
    assert [(one.cue, one.tools) for one in found] == [("Greet Zoë.", ["bow"])] * 2
