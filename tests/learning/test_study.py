"""Learning day to day: episodes, verdicts, lessons, and trust by outcome."""

from contextlib import asynccontextmanager

import pytest
from skills_ref import validate

from lucy import ToolError, tool
from lucy.memory.lessons import GRACE
from lucy.store.rows import Episode
from tests.support.daemon import incoming
from tests.support.provider import Fail, call

pytestmark = [pytest.mark.anyio, pytest.mark.meaning]


@pytest.fixture
def world(add_tools):
    world = {"drained": set(), "errors": []}

    @tool
    def drain(service: str) -> str:
        """Drain a service."""
        world["drained"].add(service)
        return "Drained."

    @tool
    def restart(service: str) -> str:
        """Restart a service."""
        if world["errors"]:
            raise ToolError(world["errors"].pop())
        if service not in world["drained"]:
            raise ToolError("drain it first.")
        return "Restarted."

    add_tools(drain, restart)
    return world


class Pupil:
    def __init__(self, lucy, deps, provider, clock):
        self.lucy, self.deps, self.provider, self.clock = lucy, deps, provider, clock

    async def rest(self, minutes=1):
        self.clock.advance(minutes=minutes)
        await self.lucy.settle()

    async def task(self, service, *tools, source="owner"):
        """Returns the first request of the turn."""
        before, text = len(self.provider.turns), f"Restart the {service} service."
        self.provider.script(*(call(name, service=service) for name in tools), "Done.")
        now = self.clock()
        event = incoming(text, now, rights=source)
        (await self.lucy.agent()).take(event)
        await self.lucy.settle()
        await self.rest()
        return self.provider.turns[before]

    async def feedback(self, verdict, note=""):
        await self.lucy.call("feedback", verdict=verdict, note=note)
        await self.rest()

    def lessons(self, kind):
        return self.deps.store.lessons.all([kind])

    def states(self, kind):
        return [lesson.state for lesson in self.lessons(kind)]


@pytest.fixture
def learning(start, provider, clock, teacher, world):
    @asynccontextmanager
    async def learning(kinds="example,insight,reflection,guideline,workflow", **settings):
        async with start(background__learning=True, learning__kinds=kinds, **settings) as lucy:
            yield Pupil(lucy, (await lucy.agent()).deps, provider, clock)
        assert not provider.refusals

    return learning


async def test_small_talk_memory_edits_and_idle_heartbeats_cost_no_learning_call(
    learning, provider
):
    async with learning(heartbeat__every="1h") as pupil:
        provider.script("Hi!", call("core_memory_append", name="human", content="Ann"), "Noted.")
        await pupil.lucy.send("Hello!")
        await pupil.lucy.send("My name is Ann, and I keep bees.")
        for _ in range(4):
            await pupil.rest(minutes=300)
    assert len(provider.turns) > 3
    assert not provider.asides


async def test_what_was_learned_is_in_the_prompt_after_a_restart_and_only_for_a_like_task(
    learning, provider
):
    async with learning() as pupil:
        await pupil.task("billing", "restart", "drain", "restart")
        (example,) = pupil.lessons("example")
        assert [step["tool"] for step in example.details["steps"]] == ["drain", "restart"]
    async with learning() as pupil:
        shown = (await pupil.task("search")).last
        assert "Lesson, unproven (When it fits.): Drain a service before restarting it." in shown
        assert 'drain {"service": "billing"}' in shown
        await pupil.lucy.send("What wine goes with fish?")
        assert "Drain a service" not in provider.turns[-1].text


async def test_a_guided_model_sees_an_example_acted_out(learning, provider):
    async with learning("example") as pupil:
        await pupil.task("billing", "drain", "restart")
    async with learning("example", model__tool_mode="guided") as pupil:
        await pupil.lucy.send("Restart the search service.")
    *_, asked, drained, _, restarted, _, _, _ = [m["content"] for m in provider.turns[-1].messages]
    assert asked == "[Example] Restart the billing service."
    assert drained == '{"tool": "drain", "service": "billing"}'
    assert restarted == '{"tool": "restart", "service": "billing"}'


async def test_a_passing_outage_teaches_nothing_and_the_tool_is_tried_again(
    learning, world, teacher
):
    world["drained"] = {"billing", "search"}
    async with learning() as pupil:
        world["errors"] = ["503 Service Unavailable"]
        await pupil.task("billing", "restart")
        await pupil.rest(minutes=20)
        assert not teacher.asked
        world["errors"] = ["E_FLUX"]  # nothing says that it will pass, but it does
        request = await pupil.task("search", "restart", "restart")
        assert "Lesson" not in request.last
        assert "E_FLUX" not in teacher.questions("success")[0]


async def test_a_warning_is_retired_once_the_call_that_failed_works(learning, world):
    world["drained"], world["errors"] = {"billing"}, ["E_FLUX"]
    async with learning("insight") as pupil:
        await pupil.task("billing", "restart")
        assert "Never give up" in (await pupil.task("billing", "restart")).last
        assert pupil.states("insight") == ["retired", "candidate"]


async def test_when_every_attempt_fails_no_skill_or_example_results(learning, teacher):
    teacher.answers["judge"] = {"verdict": "failure"}
    async with learning() as pupil:
        for service in "abcdefgh":
            await pupil.task(service, "drain", "restart")
        assert not pupil.lessons("example") + pupil.lessons("workflow")
        assert not pupil.deps.memory.skills.all()
        assert pupil.states("insight") == ["retired"]  # and its repeats were merged into it
        assert len(pupil.deps.store.lessons.episodes(1, "evidence")) == 8


async def test_a_lesson_is_promoted_demoted_and_retired_on_its_record(learning, teacher):
    teacher.answers["failure"] = {"items": []}
    async with learning("insight") as pupil:
        await pupil.task("billing", "drain", "restart")
        seen = []
        for verdict in ["good"] * 2 + ["bad"] * 5:
            await pupil.task("search")
            await pupil.feedback(verdict)
            seen += pupil.states("insight")
        assert seen == ["candidate", *["trusted"] * 3, *["candidate"] * 2, "retired"]
        assert "Lesson" not in (await pupil.task("search")).last


async def test_the_owners_verdict_outranks_the_judges_and_undoes_what_came_of_it(learning, teacher):
    async with learning("example,insight") as pupil:
        await pupil.task("billing", "drain", "restart")
        await pupil.feedback("bad", "Wrong service!")
        assert pupil.states("example") == ["retired"]
        assert pupil.states("insight") == ["retired", "candidate"]
    assert "Wrong service!" in teacher.questions("failure")[0]
    assert len(teacher.questions("judge")) == 1


async def test_a_change_of_mind_lets_a_lesson_be_learned_again(learning):
    async with learning("example") as pupil:
        await pupil.task("billing", "drain", "restart")
        assert (await pupil.lucy.call("feedback", verdict="bad"))["retired"] == [1]
        await pupil.feedback("good")
        assert pupil.states("example") == ["retired", "candidate"]


async def test_a_lesson_outlives_one_overturned_verdict_while_another_supports_it(learning):
    async with learning("example") as pupil:
        for _ in range(2):
            await pupil.task("billing", "drain", "restart")
        assert (await pupil.lucy.call("feedback", verdict="bad"))["retired"] == []
        assert (await pupil.lucy.call("feedback", verdict="bad", episode=1))["retired"] == [1]


async def test_a_recurring_routine_becomes_a_valid_skill_for_as_long_as_it_is_in_use(
    learning, home, provider
):
    folder = home.agent("main") / "skills" / "safe-restart"
    async with learning("workflow") as pupil:
        await pupil.task("billing", "drain", "restart")
        assert not pupil.lessons("workflow")
        await pupil.task("search", "restart", "drain", "restart")
        provider.script(call("skill_view", name="safe-restart"))
        assert "- safe-restart:" in (await pupil.task("mail", "drain", "restart")).system
        assert provider.turns[-1].results[-3] == "1. drain {service}\n2. restart {service}"
        assert validate(folder) == []
        (workflow,) = pupil.lessons("workflow")
        assert pupil.deps.store.lessons.records()[workflow.id].uses == 1
        pupil.deps.memory.lessons.retire(workflow, "tired")
        assert "safe-restart" not in (await pupil.task("auth")).system
        pupil.deps.memory.lessons.move(workflow, "candidate", "approved")
        assert "safe-restart" in (await pupil.task("auth")).system


async def test_what_a_tool_or_a_stranger_said_becomes_no_guideline_unapproved(
    learning, teacher, home
):
    home.create()
    home.config.write_text('[[permissions]]\ntool = "*"\naction = "allow"')
    async with learning("reflection,guideline,workflow") as pupil:
        for service in ("billing", "search"):
            await pupil.task(service, "drain", "restart", source="queue")
        assert not teacher.questions("reflect")
        await pupil.rest(minutes=10)
        assert len(teacher.questions("reflect")) == 1
        assert pupil.states("guideline") == pupil.states("workflow") == ["proposed"]
        request = await pupil.task("mail")
        assert "Keep answers short" not in request.text
        assert "similar conversation, unproven: Restarting services. Worked" in request.last
        pupil.deps.memory.lessons.move(pupil.lessons("guideline")[0], "candidate", "approved")
        assert "- Keep answers short." in (await pupil.task("mail")).system


async def test_the_owners_own_words_rewrite_at_most_ten_guidelines(learning, teacher, provider):
    topics = [
        "apples",
        "boats",
        "clocks",
        "dunes",
        "engines",
        "ferns",
        "gloves",
        "harps",
        "inks",
        "jade",
        "kites",
        "lamps",
    ]
    async with learning("reflection,guideline") as pupil:
        for wanted in (topics, ["apples", "zebras"]):
            teacher.answers["guidelines"] = {"guidelines": [f"Mind {one}." for one in wanted]}
            await pupil.lucy.send("Write me a poem.")
            await pupil.lucy.call("feedback", verdict="bad", note="Too long.")
            await pupil.rest(minutes=11)
            await pupil.lucy.send("Hello.")
            assert provider.turns[-1].system.count("- Mind") == min(len(wanted), 10)


async def test_with_approval_required_nothing_is_used_until_it_is_given(learning):
    async with learning("example,insight", learning__approval=True) as pupil:
        await pupil.task("billing", "drain", "restart")
        assert pupil.states("example") == pupil.states("insight") == ["proposed"]
        assert "unproven" not in (await pupil.task("search")).last


async def test_what_goes_unused_is_retired_unless_it_is_pinned(learning):
    async with learning("example,insight") as pupil:
        await pupil.task("billing", "drain", "restart")
        store, (example,) = pupil.deps.store, pupil.lessons("example")
        example.pinned = True
        store.lessons.save(example)
        for _ in range(GRACE + 1):
            assert pupil.states("insight") == ["candidate"]
            store.episodes.save(Episode(time=pupil.clock(), source="owner", task="Other."))
            pupil.deps.memory.lessons.review()
        assert (pupil.states("example"), pupil.states("insight")) == (["candidate"], ["retired"])


async def test_learning_waits_out_an_outage_and_survives_nonsense(learning, teacher):
    teacher.answers |= {"judge": Fail(503), "success": "{ not json"}
    async with learning("example,insight") as pupil:
        await pupil.task("billing", "drain", "restart")
        assert not pupil.lessons("example")
        teacher.answers["judge"] = {"verdict": "success"}
        await pupil.rest(minutes=5)
        assert (len(pupil.lessons("example")), pupil.lessons("insight")) == (1, [])
        assert not pupil.deps.store.episodes.next_to_study()
