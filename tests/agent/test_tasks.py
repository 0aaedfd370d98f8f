import json
import os
from datetime import datetime, timedelta

import pytest

from lucy.store.sqlite.transfer import export_lines, validate
from lucy.tool_api import tool
from tests.agent.test_heartbeats import idle
from tests.support import needs
from tests.support.daemon import RpcError, incoming, until
from tests.support.provider import Fail, Reply, call

pytestmark = pytest.mark.anyio


def update(id=1, **changes):
    return call("task_update", id=id, **changes)


def write(path, content="x"):
    return call("write_file", path=path, content=content)


async def add(lucy, text="Tidy the notes.", **options):
    await lucy.call("task.add", text=text, **options)
    await lucy.settle()


async def task(lucy, id=1):
    return next(one for one in (await lucy.call("task.list"))["tasks"] if one["id"] == id)


async def told(lucy):
    return [message.text for message in (await lucy.agent()).store.outbox.waiting()]


def put(home, path, text=""):
    """As a file that has finished arriving."""
    file = home.agent("main") / "workspace" / path
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)
    os.utime(file, (0, file.stat().st_mtime - 60))


async def test_a_task_set_in_chat_goes_on_by_itself_and_reports_once(lucy, provider):
    provider.script(
        *(call("task_add", text="Write a and b."), "I will."),
        *(write("a"), "That was a."),
        *(write("b"), call("send_message", message="Both are written."), update(state="done")),
    )
    assert await lucy.send("Write a and b, in your own time.") == ["I will."]
    await lucy.settle()
    assert await told(lucy) == ["Task 1 (Write a and b.) is done.\nBoth are written."]
    assert (await task(lucy))["state"] == "done"
    await lucy.send("What happened?")
    assert "Both are written." in provider.turns[-1].text
    assert not provider.refusals


async def test_notes_outlive_compaction_and_a_restart(start, provider, clock):
    plan = update(notes="Plan: the walrus first.")
    steps = [write(f"f{n}", "word " * 300) for n in range(8)]
    provider.script(plan, *steps, update(wait_until="in 1 hour"))
    async with start(window=4096) as lucy:
        await add(lucy)
    assert provider.asides and all("walrus first" in str(one.body) for one in provider.turns[1:])
    async with start() as lucy:
        await idle(lucy, clock, minutes=59)
        assert len(provider.turns) == 10
        provider.script(update(state="done"))
        await idle(lucy, clock, minutes=1)
        assert "walrus first" in provider.turns[-1].last
        assert (await task(lucy))["state"] == "done"


async def test_a_task_whose_check_fails_is_never_reported_as_done(lucy, provider, clock):
    needs.program("bwrap")
    claims = [call("send_message", message="All done!"), update(state="done", message="All done!")]
    provider.default = lambda request: "All done!" if "check fails" in request.last else claims
    await add(lucy, check="echo no luck; false")
    await idle(lucy, clock, hours=1)
    (report,) = await told(lucy)
    assert "stopped unfinished" in report and "no luck" in report and "All done" not in report
    assert (await task(lucy))["state"] == "failed"


async def test_it_is_done_when_its_check_passes_whatever_the_model_says(start, provider):
    needs.program("bwrap")
    provider.script(write("a"), "Half way.", write("b"), "I wrote them.")
    async with start(background__learning=True) as lucy:
        await add(lucy, check="ls a b")
        assert "cannot access 'b'" in provider.turns[2].last
        assert await told(lucy) == [
            "Task 1 (Tidy the notes.) is done, and its check passes.\nI wrote them."
        ]
        episode = (await lucy.agent()).store.episodes.of_event(1)
    assert (episode.task, len(episode.steps)) == ("Tidy the notes.", 2)
    assert (episode.verdict, episode.judge) == ("success", "checker")


async def test_without_progress_it_backs_off_and_then_stops_and_says_why(lucy, provider, clock):
    provider.default = lambda r: "I am lost." if "[Task" not in r.last else call("list_files")
    await add(lucy)
    assert datetime.fromisoformat((await task(lucy))["due"]) == clock.now + timedelta(minutes=1)
    await idle(lucy, clock, days=1)
    (report,) = await told(lucy)
    assert "no progress" in report and "I am lost." in report
    assert len(provider.turns) == 12


@pytest.mark.parametrize(("limit", "says"), [("max_steps", "7 steps"), ("max_tokens", "7 tokens")])
async def test_it_stops_at_its_budget_and_can_be_given_another(start, provider, limit, says):
    provider.reports_usage = False
    provider.default = lambda request: write(f"f{len(provider.requests)}")
    async with start(**{f"tasks__{limit}": 7}) as lucy:
        await add(lucy)
        (report,) = await told(lucy)
        assert says in report and len(provider.turns) <= 7
        provider.script(update(state="done"))
        await lucy.call("task.resume", id=1, text="Just finish.")
        await lucy.settle()
        assert "Just finish." in provider.turns[-1].last
        assert (await task(lucy))["state"] == "done"


async def test_it_waits_for_the_owners_answer_and_asks_only_once(lucy, provider, clock):
    question = update(state="blocked", message="Red or blue?")
    provider.script(question, "Sunny.", question, "Still sunny.")
    await add(lucy)
    await idle(lucy, clock, days=3)
    assert len(provider.turns) == 1 and (await lucy.status())["tasks"] == {"blocked": 1}
    for _ in range(2):
        await lucy.send("How is the weather?")
        await lucy.settle()
    assert await told(lucy) == ["Task 1 (Tidy the notes.) needs you.\nRed or blue?"]
    assert len(provider.turns) == 4 and "Red or blue?" in provider.turns[-1].last
    provider.script(update(state="open", message="Blue."), "Passed on.", update(state="done"))
    await lucy.send("Blue, by the way.")
    await lucy.settle()
    assert "The user says: Blue." in provider.turns[-1].last


async def test_watching_a_folder_costs_nothing_and_misses_nothing(start, provider, home, clock):
    watch = update(watch_folder="inbox")
    async with start() as lucy:
        await lucy.status()
        put(home, "inbox/old.txt")
        provider.script(watch)
        await add(lucy)
        put(home, "inbox/.hidden")
        await idle(lucy, clock, minutes=1)
    put(home, "inbox/sub/new.txt")
    provider.script(update(watch_folder="inbox", message="One came."))
    async with start() as lucy:
        await idle(lucy, clock, minutes=1)
        assert await told(lucy) == ["Task 1 (Tidy the notes.) has news.\nOne came."]
    assert len(provider.turns) == 2
    assert "New: inbox/sub/new.txt." in provider.turns[1].last


async def test_a_file_that_comes_while_it_works_is_still_news(lucy, provider, home, clock):
    clock.now = datetime.now().astimezone()

    def meanwhile(_):
        put(home, "inbox/late.txt")
        return update(watch_folder="inbox")

    provider.script(write("inbox/log.txt"), meanwhile, update(state="done"))
    clock.advance(seconds=-1)
    await add(lucy)
    await idle(lucy, clock, seconds=10)
    assert "New: inbox/late.txt." in provider.turns[-1].last


async def test_only_a_folder_within_reach_can_be_watched(lucy, provider):
    provider.script(update(watch_folder="/etc"), update(state="failed"))
    await add(lucy)
    assert "outside" in provider.turns[-1].last


async def test_a_message_comes_first_and_the_task_then_goes_on(lucy, provider):
    provider.script(write("a"), Reply(hang=True), "Yes?", update(state="done"))
    await lucy.call("task.add", text="Tidy the notes.")
    await until(lambda: len(provider.turns) == 2)
    assert await lucy.send("Lucy!") == ["Yes?"]
    await lucy.settle()
    assert "1, open: Tidy the notes." in provider.turns[2].last
    assert provider.turns[3].results == ["Written."]
    assert (await task(lucy))["state"] == "done" and not provider.refusals


async def test_a_reminder_gets_through_a_long_task_between_two_steps(lucy, provider, clock):
    def slowly(_):
        clock.advance(minutes=5)
        return write("a")

    await lucy.call("schedule.add", when="in 2 minutes", text="Tea.")
    provider.script(slowly, "Tea time.", update(state="done"))
    await add(lucy)
    assert (await told(lucy))[0] == "Tea time."
    assert (await task(lucy))["state"] == "done"


async def test_cancelling_stops_it_in_mid_turn_and_says_nothing(lucy, provider, clock):
    provider.script(Reply(hang=True))
    await lucy.call("task.add", text="Tidy the notes.")
    await until(lambda: provider.turns)
    assert (await lucy.call("task.cancel", id=1))["state"] == "cancelled"
    await idle(lucy, clock, days=1)
    assert (len(provider.turns), await told(lucy), (await lucy.status())["pending"]) == (1, [], 0)
    with pytest.raises(RpcError, match="no task 2"):
        await lucy.call("task.cancel", id=2)


async def test_the_model_learns_that_the_owner_cancelled_a_task(lucy, provider):
    provider.script(update(wait_until="in 1 hour"), "No.")
    await add(lucy)
    await lucy.call("task.cancel", id=1)
    await lucy.send("Are you still at it?")
    assert "The owner cancelled task 1." in provider.turns[-1].text


async def test_a_passing_check_does_not_withdraw_a_call_that_waits(start, provider, home):
    needs.program("bwrap")
    home.create()
    (home.path / "config.toml").write_text('[[permissions]]\ntool = "run_command"\naction = "ask"')
    provider.script([write("a"), call("run_command", command="ls")], "I did without.")
    async with start() as lucy:
        await add(lucy, check="ls a")
        assert (await task(lucy))["waits_for"] == "approval"
        await lucy.call("approvals.deny", id=1)
        await lucy.settle()
        assert "Go on without it" in provider.turns[-1].last
        assert (await task(lucy))["state"] == "done"


async def test_an_approval_can_last_for_the_rest_of_the_task(start, provider, home):
    home.create()
    (home.path / "config.toml").write_text('[[permissions]]\ntool = "write_file"\naction = "ask"')
    provider.script(write("a"), write("b"), write("c"), update(state="done"), write("d"))
    async with start() as lucy:
        await add(lucy)
        assert (await task(lucy))["state"] == "blocked"
        await lucy.call("approvals.allow", id=1, task=True)
        await lucy.settle()
        await add(lucy, "Another.")
        assert [one["task"] for one in (await lucy.call("approvals.list"))["approvals"]] == [2]
        await lucy.call("task.cancel", id=2)
        assert not (await lucy.call("approvals.list"))["approvals"]
    assert {file.name for file in (home.agent("main") / "workspace").iterdir()} == {*"abc"}


async def test_side_work_has_a_fresh_context_and_hands_back_only_its_result(lucy, provider):
    await lucy.send("My cat is called Mog.")
    provider.script(
        call("task_add", text="Count the beans."),
        *(write("scribbles"), update(2, state="done", message="There are 41.")),
        update(state="done", message="41 beans."),
    )
    await add(lucy)
    _, _, side, _, parent = provider.turns
    assert len(side.messages) == 2 and "Tidy the notes" not in side.text
    assert "There are 41." in parent.last and "scribbles" not in parent.text
    assert await told(lucy) == ["Task 1 (Tidy the notes.) is done.\n41 beans."]
    assert (await task(lucy))["steps"] == 4


async def test_it_has_the_rights_of_the_turn_that_set_it(start, provider, add_tools, clock):
    rung = []

    @tool
    def ring() -> str:
        """Ring the bell."""
        rung.append(1)

    add_tools(ring)
    provider.script(call("task_add", text="Ring."), "", call("ring"))
    async with start(heartbeat__every="15m") as lucy:
        await idle(lucy, clock, minutes=15)
        assert (await task(lucy))["waits_for"] == "approval" and not rung

        provider.script(call("task_add", text="Ring more."), update(state="cancelled"), "No.")
        (await lucy.agent()).take(incoming("Ring!", clock.now, rights="webhook"))
        await lucy.settle()
        assert [one["state"] for one in (await lucy.call("task.list"))["tasks"]] == ["blocked"]


async def test_at_the_background_share_of_a_cap_it_waits_and_people_do_not(start, provider, clock):
    provider.default = lambda r: "Here." if "Hello" in r.last else write(f"f{len(r.messages)}")
    async with start(budget__tokens_per_day=20_000) as lucy:
        await add(lucy)
        assert (await task(lucy))["waits_for"] == "cap"
        assert await lucy.send("Hello?") == ["Here."]
        provider.script(update(state="done"))
        await idle(lucy, clock, days=1)
        assert (await task(lucy))["state"] == "done"


async def test_an_outage_delays_it_and_a_turn_that_is_always_refused_ends_it(lucy, provider, clock):
    provider.outage = Fail(503)
    await add(lucy)
    await idle(lucy, clock, minutes=10)
    assert (await task(lucy))["state"] == "open"
    provider.outage, provider.default = None, Fail(400, "No.")
    await idle(lucy, clock, minutes=10)
    (report,) = await told(lucy)
    assert "stopped unfinished" in report and (await lucy.status())["parked"] == 0


async def test_forgetting_covers_a_tasks_text_notes_and_report(start, provider, home):
    provider.script(
        update(
            notes="The code is zq4471x. The door is green.", state="blocked", message="zq4471x?"
        ),
        update(2, wait_until="in 1 day"),
    )
    async with start(background__learning=True) as lucy:
        await add(lucy)
        await add(lucy, "Go to the shed. Open it unless the code is zq4471x.")
        erased = await lucy.call("forget", text="zq4471x", erase=True)
        assert erased["agents"][0]["tasks"] == 2 and not erased["traces"]
        assert (await task(lucy))["notes"] == "The door is green."
        assert (await task(lucy, 2))["state"] == "cancelled"
    assert not any(b"zq4471x" in f.read_bytes() for f in home.path.rglob("*") if f.is_file())


async def test_an_export_holds_the_tasks(lucy, provider, home):
    provider.script(update(notes="Half way.", watch_folder="."))
    await add(lucy)
    lines = [json.loads(line) for line in export_lines((await lucy.agent()).store.database)]
    (row,) = [validate("task", line["row"]) for line in lines if line.get("table") == "task"]
    assert (row.notes, row.folder) == ("Half way.", ".")


async def test_a_correction_reaches_a_task_in_the_middle_of_its_turn(lucy, provider):
    provider.script(Reply(calls=[write("red")], hang=True), update(state="done"))
    await lucy.call("task.add", text="Paint it.")
    await until(lambda: provider.turns)
    await lucy.call("task.resume", id=1, text="Use blue.")
    provider.release()
    await lucy.settle()
    assert "Use blue." in provider.turns[1].last


async def test_an_answered_question_is_not_part_of_the_report(lucy, provider):
    provider.script(update(state="blocked", message="Red or blue?"), "OK.")
    provider.script(update(state="done", message="Painted."))
    await add(lucy)
    await lucy.send("Blue.")
    await lucy.settle()
    assert (await told(lucy))[-1].endswith("is done.\nPainted.")


async def test_no_call_runs_once_the_task_has_ended(lucy, provider, home):
    provider.script([update(state="done"), write("late"), call("task_add", text="More.")])
    await add(lucy)
    assert [one["state"] for one in (await lucy.call("task.list"))["tasks"]] == ["done"]
    assert not (home.agent("main") / "workspace" / "late").exists()


async def test_a_heartbeat_cannot_steer_the_owners_task(start, provider, clock):
    provider.script(update(state="blocked", message="May I?"), update(state="open", message="Yes."))
    async with start(heartbeat__every="15m") as lucy:
        await add(lucy)
        await idle(lucy, clock, minutes=15)
        assert (await task(lucy))["state"] == "blocked"


async def test_a_fresh_task_keeps_its_last_turns_to_itself(lucy, provider, clock):
    provider.script(write("first"), update(wait_until="in 1 hour"), "Hi.", update(state="done"))
    await add(lucy, fresh=True)
    await lucy.send("Hello.")
    await idle(lucy, clock, hours=1)
    _, _, chat, later = provider.turns
    assert "Written." not in chat.text and "Written." in later.text and "Hello." not in later.text
    assert not (await lucy.agent()).store.window.parked()


async def test_calls_that_wait_together_each_run_once(start, provider, home, clock):
    home.create()
    (home.path / "config.toml").write_text('[[permissions]]\ntool = "append_file"\naction = "ask"')
    adds = [call("append_file", path="log", content=word) for word in "ab"]
    provider.script(adds, update(state="done"), adds[:1])
    async with start() as lucy:
        await add(lucy)
        await lucy.call("approvals.allow", id=1, task=True)
        await lucy.settle()
        assert (home.agent("main") / "workspace" / "log").read_text() == "a\nb\n"
        await add(lucy, "Go on. But mind the zq4471x.")
        await lucy.call("forget", text="zq4471x", erase=True)
        await idle(lucy, clock, days=2)
        assert ((await task(lucy, 2))["state"], len(provider.turns)) == ("cancelled", 3)


async def test_long_tidying_makes_way_for_a_task_that_falls_due(start, provider, clock):
    provider.aside = Reply(hang=True)
    provider.script("Nice.", update(wait_until="in 1 minute"), update(state="done"))
    async with start(background__facts=True) as lucy:
        await lucy.send("I have moved to Bergen.")
        await add(lucy)
        clock.advance(seconds=30)
        lucy.daemon.pool.wake("main")
        agent = await lucy.agent()
        await until(lambda: len(provider.requests) == 3 and agent.activity == "tidying")
        clock.advance(seconds=30)
        await until(lambda: agent.store.tasks.get(1).state == "done")
