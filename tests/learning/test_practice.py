"""Suites: evaluation, Reflexion and MaTTS."""

import json

import pytest

from lucy import tool
from lucy.home import shipped
from lucy.learning.practice.suite import read_suite
from tests.support.daemon import RpcError, until
from tests.support.provider import Fail, Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.meaning]

OPERATIONS = shipped("config", "suites", "operations")


@pytest.fixture
def suite(tmp_path):
    def suite(*tasks):
        few = (OPERATIONS / "tools.py").read_text().partition("@tool\ndef move_booking")[0]
        (tmp_path / "tools.py").write_text(few)
        lines = [
            task
            if isinstance(task, dict)
            else {
                "id": task,
                "request": f"Restart the {task} service.",
                "check": f"grep -qsx 'restarted {task}' .state",
            }
            for task in tasks
        ]
        (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return str(tmp_path)

    return suite


@pytest.fixture(autouse=True)
def forgetful(provider, service_of, teacher):
    """A model that drains first only when something in its context says to."""

    def answer(request):
        told = "drain" in request.messages[1]["content"].lower().rpartition("]\n[")[2]
        plan = ["drain", "restart"] if told else ["restart"]
        if len(request.results) >= len(plan):
            return "Done."
        return call(plan[len(request.results)], service=service_of(request))

    provider.default = answer


async def test_each_task_gets_fresh_files_and_its_answer_reaches_the_check_as_text(
    start, suite, provider, tmp_path, home, add_tools
):
    @tool
    def launch() -> None:
        """A live effect."""
        pytest.fail("practice reached the outside")

    add_tools(launch)
    (tmp_path / "files").mkdir()
    (tmp_path / "files" / "n.txt").write_text("1")
    nasty = '"; touch pwned; $(touch pwned)'
    folder = suite(
        {"id": 1, "request": "Overwrite.", "check": "grep -x 2 n.txt"},
        {
            "id": "b",
            "request": "Say.",
            "check": 'grep -x 1 n.txt && echo "$LUCY_ANSWER"; ! ls pwned',
        },
        {"id": "c", "request": "Launch.", "check": "false"},
    )
    moves = {
        "Overwrite.": call("write_file", path="n.txt", content="2"),
        "Say.": nasty,
        "Launch.": call("launch"),
    }
    provider.default = lambda r: r.last if r.results else moves[r.last.splitlines()[-1]]
    async with start() as lucy:
        first, second, third = (await lucy.call("eval", suite=folder))["tasks"]
        assert (await lucy.status())["messages"] == 0
        assert {row["purpose"] for row in (await lucy.call("usage"))["usage"]} == {"practice"}
    assert (first["id"], first["passed"], first["steps"]) == (1, True, 2)
    assert second["passed"]
    assert f"1\n{nasty}" in second["check_output"]
    assert not third["passed"]
    assert "no tool named" in third["answer"]
    assert (tmp_path / "files" / "n.txt").read_text() == "1"
    assert not list(home.agent("main").glob("practising/*"))


async def test_reflexion_finds_the_way_and_later_tasks_and_a_paired_run_gain_from_it(
    start, suite, teacher
):
    async with start(learning__kinds="example,insight") as lucy:
        learned = await lucy.call("practice", suite=suite("billing", "search"))
        assert [(t["passed"], t["tries"]) for t in learned["tasks"]] == [(True, 2), (True, 1)]
        assert "Call drain first" in teacher.questions("replan")[0]
        assert not teacher.questions("judge")
        paired = await lucy.call("eval", suite=suite("mail"), without_lessons=True)
        assert (paired["gains"], paired["regressions"]) == (["mail"], [])
        retried = await lucy.call("eval", suite=suite("mail"), kinds=[], retries=1)
        assert (retried["passed"], retried["steps"], retried["first"]["steps"]) == (0, 4, 2)
        assert (await lucy.agent()).deps.store.episodes.last_id() == 3  # none from `eval`


async def test_only_the_last_three_plans_are_shown_and_failure_yields_no_example(
    start, suite, teacher, provider
):
    plans = iter(range(9))
    teacher.answers["replan"] = lambda _: {"mistake": f"Plan {next(plans)}.", "calls": ""}
    async with start() as lucy:
        (task,) = (await lucy.call("practice", suite=suite("billing"), retries=4))["tasks"]
        lessons = (await lucy.agent()).deps.store.lessons.all()
    assert (task["passed"], task["tries"]) == (False, 5)
    assert [f"Plan {n}." in provider.turns[-1].text for n in range(4)] == [False, True, True, True]
    assert [(lesson.kind, lesson.state) for lesson in lessons] == [("insight", "candidate")]


async def test_parallel_runs_are_contrasted_in_one_call_and_the_best_is_kept(
    start, suite, teacher, provider
):
    def answer(request):
        plan = ["drain", "restart"] if "temperature" in request.body else ["restart"]
        done = len(request.results)
        return call(plan[done], service="billing") if done < len(plan) else "Done."

    provider.default = answer
    async with start(learning__kinds="example,insight") as lucy:
        (task,) = (await lucy.call("practice", suite=suite("billing"), parallel=3))["tasks"]
    assert (task["passed"], task["tries"], len(task["lessons"])) == (True, 3, 2)
    ((kind, question),) = teacher.asked
    assert (kind, question.count("Outcome: success"), question.count("Outcome: failure")) == (
        "contrast",
        2,
        1,
    )


async def test_a_recheck_can_mend_the_work_and_its_notes_are_distilled(
    start, suite, teacher, provider
):
    mended = [call(name, service="billing") for name in ("drain", "restart")]
    provider.script("I assume that it is fine.", *mended, "Now it is.")
    async with start(learning__kinds="insight") as lucy:
        (task,) = (await lucy.call("practice", suite=suite("billing"), rechecks=1))["tasks"]
    assert (task["passed"], task["tries"], task["answer"]) == (True, 1, "Now it is.")
    assert "I assume that it is fine." in teacher.questions("success")[0]


async def test_a_skill_that_makes_things_worse_shows_as_a_regression(start, suite, provider, home):
    (skill := home.path / "skills" / "shout").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: shout\ndescription: Be loud.\n---\nShout.")
    provider.default = lambda request: "YES" if "shout" in request.system else "yes"
    folder = suite({"id": "quiet", "request": "Agree.", "check": '[ "$LUCY_ANSWER" = yes ]'})
    async with start() as lucy:
        paired = await lucy.call("eval", suite=folder, without_skill="shout")
    assert (paired["regressions"], paired["without"]["passed"]) == (["quiet"], 1)


async def test_it_resumes_after_an_outage_a_stop_and_a_restart(start, suite, provider):
    folder = suite(*({"id": n, "request": f"Task {n}.", "check": "true"} for n in range(3)))
    trouble = {"Task 1.": Fail(401)}
    provider.default = lambda request: trouble.get(request.last.splitlines()[-1], "Done.")
    async with start(learning__kinds="example") as lucy, lucy.connect() as wire:
        with pytest.raises(RpcError, match="will resume"):
            await lucy.call("practice", suite=folder)
        trouble = {"Task 2.": Reply(hang=True)}
        await wire.write("practice", suite=folder)
        await until(lambda: provider.turns[-1].last.endswith("Task 2."))
        with pytest.raises(RpcError, match="already on a suite"):
            await lucy.call("eval", suite=folder)
        await lucy.call("practice.stop")
        with pytest.raises(RpcError, match="Stopped"):
            await wire.result()
    trouble = {}
    async with start() as lucy:
        assert (await lucy.call("practice", suite=folder))["passed"] == 3
        assert (await lucy.agent()).deps.store.episodes.last_id() == 3
    assert [turn.last[-2] for turn in provider.turns] == list("01122")


async def test_practice_stops_short_of_the_cap_and_leaves_the_rest_for_people(
    start, suite, provider
):
    provider.default = "Done."
    async with start(budget__tokens_per_day=15_000) as lucy:
        with pytest.raises(RpcError, match=r"daily cap.*will resume"):
            await lucy.call("practice", suite=suite(*"abcdef"))
        assert await lucy.send("Restart the mail service.")


def test_the_shipped_suite_has_102_distinct_tasks():
    assert len({task.request for task in read_suite(OPERATIONS).tasks}) == 102


async def test_an_example_leaves_out_repeats_and_whatever_followed_the_task(start, suite, provider):
    drain, restart = (call(name, service="mail") for name in ("drain", "restart"))
    heat = call("set_heating", room="hall", degrees=30)
    provider.script(restart, drain, heat, drain, restart, call("assign", ticket=1), "Assigned.")
    async with start(learning__kinds="example") as lucy:
        await lucy.call("practice", suite=suite("mail"))
        [example] = (await lucy.agent()).deps.store.lessons.all()
    assert [step["tool"] for step in example.details["steps"]] == [
        "drain",
        "set_heating",
        "restart",
    ]
    assert example.details["answer"] == "OK, restarted mail."
    assert len(provider.turns) == 7


async def test_a_task_is_one_trial_of_a_lesson_however_often_it_is_retried(start, suite):
    hopeless = {"id": "x", "request": "Restart the search service.", "check": "false"}
    async with start(learning__kinds="example,insight") as lucy:
        await lucy.call("practice", suite=suite("billing", hopeless), retries=3)
        [example] = (await lucy.call("lessons.list", kinds=["example"]))["lessons"]
    assert (example["state"], example["losses"]) == ("candidate", 1)


async def test_a_check_that_cannot_run_teaches_nothing(start, suite, teacher):
    folder = suite({"id": 1, "request": "Restart the mail service.", "check": "./missing.sh"})
    async with start(background__learning=True) as lucy:
        (task,) = (await lucy.call("practice", suite=folder, retries=0))["tasks"]
    assert "could not run" in task["check_output"]
    assert (task["passed"], task["lessons"], teacher.asked) == (False, [], [])


async def test_the_planner_sees_a_repeated_call_once(start, suite, teacher, provider):
    provider.script(*[call("restart", service="billing")] * 3)
    async with start() as lucy:
        await lucy.call("practice", suite=suite("billing"), retries=1)
    assert teacher.questions("replan")[0].count('restart {"service": "billing"}') == 1
