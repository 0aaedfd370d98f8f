import json

import pytest

from lucy.errors import InvalidInputError
from lucy.learning.code.replay import edit_code
from lucy.learning.code.source import FlawError, function_in, lint
from lucy.model.messages import ToolSpec
from lucy.store.rows import Lesson
from tests.support.needs import lacking, program
from tests.support.provider import call

pytestmark = [pytest.mark.anyio, pytest.mark.meaning]

TOOLS = '''
from lucy import ToolContext, ToolError, tool

@tool
def drain(agent: ToolContext, service: str) -> str:
    """Drain a service."""
    (agent.workspace / f"{service}.drained").touch()
    return "drained"

@tool
def restart(agent: ToolContext, service: str) -> str:
    """Restart a service."""
    if not (agent.workspace / f"{service}.drained").exists():
        raise ToolError("drain it first.")
    (agent.workspace / f"{service}.restarted").touch()
    return "restarted"

@tool
def health(service: str) -> str:
    """How a service is."""
    return f"{service} is well"
'''


def function(name, *body):
    return "\n    ".join([f"def {name}(service: str):", "'Look after a service.'", *body])


BOUNCE = function("bounce", "drain(service)", "restart(service=service)", "return health(service)")
BY_HAND = [call(name, service="web") for name in ("drain", "restart", "health")]


@pytest.fixture
def begin(start, home):
    program("bwrap")
    home.tools.mkdir(parents=True)
    (home.tools / "services.py").write_text(TOOLS)

    def begin(config="", **settings):
        home.config.write_text(config)
        return start(**{"background__learning": True, "learning__kinds": "code"} | settings)

    return begin


@pytest.fixture
def practise(tmp_path, provider):
    """The agent does the task by hand, and then the model gives these answers."""

    async def practise(lucy, *answers, finish=("Done.",), target=None, run=BY_HAND):
        await deps_of(lucy)
        task = {"id": 1, "request": "Restart web.", "check": "test -e web.restarted"}
        (tmp_path / "tasks.jsonl").write_text(json.dumps(task))
        (tmp_path / "tools.py").write_text(TOOLS)
        if target:
            (tmp_path / "target.txt").write_text(f"\ufeff{target}\r\n")
        left = [{"calls": a} if isinstance(a, list) else {"code": a} for a in answers]
        provider.aside = lambda _: json.dumps(left.pop(0))
        provider.script(run, "Done.", *finish)
        (result,) = (await lucy.call("practice", suite=str(tmp_path), retries=0))["tasks"]
        assert result["passed"] and not left
        return result["code"]

    return practise


async def deps_of(lucy):
    deps = (await lucy.agent()).deps
    if not await deps.sandbox.confined():
        lacking("A sandbox")
    return deps


async def shelve(lucy, *sources):
    deps = await deps_of(lucy)
    for text in sources:
        title = function_in(text).title
        deps.store.lessons.save(
            Lesson(kind="code", title=title, text=text, time=deps.memory.clock())
        )
    return deps


async def skills(lucy):
    tools = (await lucy.call("tools.list"))["tools"]
    return {tool["name"]: tool["permissions"] for tool in tools if tool["origin"] == "code"}


async def result_of(lucy, provider, name, service="db"):
    provider.script(call(name, service=service), "Done.")
    await lucy.send(f"Can you run {name}?")
    return provider.turns[-1].results[-1]


def files(deps):
    return sorted(path.name for path in (deps.store.folder / "workspace").glob("*"))


async def test_a_command_that_failed_inside_a_skill_is_not_hidden(begin, provider):
    async with begin() as lucy:
        inner = function("deploy", "run_command('exit 3')", "return health(service)")
        await shelve(lucy, inner, function("release", "return deploy(service)"))
        result = await result_of(lucy, provider, "release")
    assert result.count("exit code 3: exit 3") == 1
    assert result.endswith("db is well")


async def test_a_success_becomes_a_tool_whose_use_is_a_trial(begin, practise, provider):
    async with begin() as lucy:
        careless = function("bounce", "drain('web')")
        result = await practise(lucy, careless, BOUNCE, ["bounce('web')", "health('web')"])
        assert result == {"admitted": ["bounce"], "rejected": None, "edits": []}
        assert "never uses its parameter service" in provider.asides[1].last
        assert provider.turns[-1].results == ["web is well"]  # nothing after the last skill call
        deps = await deps_of(lucy)
        assert files(deps) == []
        rights = {"owner": "allow", "queue": "deny", "heartbeat": "allow", "agent": "deny"}
        assert await skills(lucy) == {"bounce": rights | {"webhook": "deny"}}
        offered = deps.toolbox.get("bounce")

        again = await practise(lucy, finish=())
        assert again["rejected"] == "bounce already covers these steps"
        short = await practise(lucy, run=[call("bounce", service="web")], finish=())
        assert short["rejected"] == "it took fewer than 3 steps"

        assert await result_of(lucy, provider, "bounce") == "db is well"
        assert files(deps) == ["db.drained", "db.restarted"]
        assert deps.toolbox.get("bounce") is offered
        (lesson,) = deps.store.lessons.all(["code"])
        assert lesson.details["calls"] == ["drain", "health", "restart"]
        assert deps.store.lessons.records()[lesson.id].uses == 2
        deps.memory.lessons.retire(lesson, "enough")
        assert await skills(lucy) == {}


async def test_code_that_does_not_prove_itself_is_rejected(begin, practise):
    calls = ["bounce('web')"]
    hidden = function("bounce", "try: drain(service)", "except Exception: pass")
    cases = {
        "had no effect": ([function("bounce", "health(service)"), calls], [BY_HAND, "Done."]),
        "failed the task's check": ([function("bounce", "drain(service)"), calls], ["Done."]),
        "drain it first": ([function("bounce", "restart(service)"), calls], [BY_HAND, "Done."]),
        "at most 4 deep": ([function("bounce", "bounce(service)"), calls], ["Done."]),
        "spare was not called": (
            [f"{BOUNCE}\n{function('spare', 'drain(service)')}", calls],
            ["Done."],
        ),
        "swallows errors": ([hidden] * 3, []),
        "No new function is called": ([BOUNCE, ["x = 1"], ["bounce(web)"], ["drain('web')"]], []),
    }
    async with begin() as lucy:
        for reason, (answers, finish) in cases.items():
            result = await practise(lucy, *answers, finish=finish)
            assert reason in result["rejected"]
        assert (await deps_of(lucy)).store.lessons.all(["code"]) == []


async def test_an_edit_is_not_offered_until_it_passes_a_replay(begin, practise):
    async with begin() as lucy:
        await practise(lucy, BOUNCE, ["bounce('web')"])
        deps = await deps_of(lucy)
        (lesson,) = deps.store.lessons.all(["code"])
        for text in ("import os", BOUNCE.replace("bounce", "other"), BOUNCE + "\n    open('x')"):
            with pytest.raises(InvalidInputError, match="bounce was not changed"):
                await edit_code(deps.memory, deps.toolbox, deps.prompts, lesson, text)
        assert "bounce" in await skills(lucy)

        await edit_code(
            deps.memory, deps.toolbox, deps.prompts, lesson, function("bounce", "drain(service)")
        )
        (edit,) = (await practise(lucy))["edits"]
        assert edit == {"name": "bounce", "rejected": "the replay failed the task's check"}
        assert await skills(lucy) == {}

        mended = function("bounce", "drain(service)", "restart(service)")
        await edit_code(
            deps.memory, deps.toolbox, deps.prompts, lesson, "\ufeff" + mended.replace("\n", "\r\n")
        )
        assert (await practise(lucy))["edits"] == [{"name": "bounce", "rejected": None}]
        assert "bounce" in await skills(lucy)
        lesson = deps.store.lessons.get(lesson.id)
        assert (lesson.text, lesson.details["version"]) == (mended, 3)


async def test_a_composite_uses_the_current_targets_implementation(begin, practise, provider):
    composite = function("tend", "return 'tended: ' + bounce(service)")
    green = function("bounce", "drain(service)", "restart(service)", "return 'green'")
    async with begin(learning__target="green") as lucy:
        result = await practise(lucy, f"{BOUNCE}\n{composite}", ["tend('web')"], target="blue")
        assert result["admitted"] == ["bounce_on_blue", "tend"]
        assert await skills(lucy) == {}
        assert "called bounce" in (await lucy.call("tools.list"))["problems"]["tend"]

        unlike = green.replace("service: str", "service: str, n: int = 1") + " * n"
        other = [*BY_HAND, call("health", service="db")]
        result = await practise(lucy, unlike, green, ["bounce('web')"], target="green", run=other)
        assert result["admitted"] == ["bounce_on_green"]
        assert "Other code calls bounce as bounce(service)" in provider.asides[-2].last
        assert list(await skills(lucy)) == ["bounce_on_green", "tend"]
        assert await result_of(lucy, provider, "tend") == "tended: green"
        lessons = (await deps_of(lucy)).store.lessons
        uses = {one.title: lessons.records()[one.id].uses for one in lessons.all(["code"])}
        assert uses == {"bounce_on_blue": 0, "tend": 1, "bounce_on_green": 1}


async def test_a_skill_has_no_more_rights_than_the_tools_it_calls(begin, provider):
    rules = """permissions = [
        {action = "allow", tool = "health", source = "queue"},
        {action = "ask", tool = "restart"},
        {action = "deny", tool = "write_file"},
        {action = "allow", tool = "scribble"},
        {action = "allow", tool = "message_agent", to = "friend"},
    ]"""
    async with begin(rules) as lucy:
        deps = await shelve(
            lucy,
            BOUNCE,
            function("look", "return health(service)"),
            function("scribble", "write_file(service, 'text')"),
            function("gossip", "message_agent(service, 'Hello.')"),
            function("peek", "health(service)", "return json.codecs.open(service).read()"),
        )
        rights = await skills(lucy)
        assert (rights["look"]["queue"], rights["bounce"]["queue"]) == ("allow", "deny")
        assert "scribble is not permitted" in await result_of(lucy, provider, "scribble")
        assert "message_agent is not permitted" in await result_of(lucy, provider, "gossip")
        stopped = await result_of(lucy, provider, "bounce")
        assert "restart needs the owner's approval" in stopped
        assert 'drain {"service": "db"}' in stopped
        assert files(deps) == ["db.drained"]
        assert "FileNotFoundError" in await result_of(lucy, provider, "peek", "db.drained")


async def test_a_skill_is_stopped_at_its_limits_and_at_a_failed_call(begin, provider):
    async with begin() as lucy:
        deps = await shelve(
            lucy,
            function("busy", "while True: health(service)"),
            function("deaf", "try: restart(service)", "except Exception: drain(service)"),
            function("note", "core_memory_append('human', service)"),
        )
        assert "at most 50 calls" in await result_of(lucy, provider, "busy")
        assert "drain it first" in await result_of(lucy, provider, "deaf")
        assert files(deps) == []
        await result_of(lucy, provider, "note", "Likes tea.")
        assert "Likes tea." in deps.memory.core.block("human").text
    async with begin(workspace__timeout="1s") as lucy:
        await shelve(lucy, function("spin", "while service: pass"))
        assert "no result after 1" in await result_of(lucy, provider, "spin")


async def test_skills_are_offered_only_where_they_are_wanted_and_can_run(
    begin, provider, monkeypatch, tmp_path
):
    async with begin(learning__kinds="example") as lucy:
        await shelve(lucy, BOUNCE)
        assert await skills(lucy) == {}
    monkeypatch.setenv("PATH", str(tmp_path))
    async with begin() as lucy:
        assert await skills(lucy) == {}
        assert "bubblewrap" in (await lucy.call("tools.list"))["problems"]["code skills"]
    async with begin(workspace__unconfined=True) as lucy:
        assert await result_of(lucy, provider, "bounce") == "db is well"


@pytest.mark.parametrize(
    ("source", "kinds"),
    [
        (function("f", "return [drain(s) for s in re.split(',', service)]"), []),
        (function("f", "drain(service, 2)", "drain(name=service)"), ["arguments"] * 2),
        (function("f", "import os", "drain(service.__class__)"), ["import", "unknown"]),
        (function("f", "eval(service)"), ["unknown"]),
        ("def f(service): return 1", ["undocumented", "idle", "unused"]),
        ("def f(service=drain('web')): pass", ["literal"]),
        ("def f(*services): pass", ["parameters"]),
        ("@cache\ndef f(): pass", ["decorated"]),
        ("drain('web')", ["stray"]),
        ("def f(:\0", ["syntax"]),
        ("-" * 5000 + "1", ["syntax"]),
    ],
    ids=range(11),
)
def test_the_lint_names_each_flaw(source, kinds):
    specs = {"drain": ToolSpec("drain", "", {"properties": {"service": {}}})}
    try:
        flaws = list(lint(function_in(source), specs))
    except FlawError as flaw:
        flaws = [flaw]
    assert [flaw.kind for flaw in flaws] == kinds
