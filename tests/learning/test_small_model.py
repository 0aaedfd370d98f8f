"""Practice for a guided model: exploring, demos, derived code and workflows, and evolution."""

import json
import re
import shutil

import pytest

from lucy.home import shipped
from lucy.store.rows import Lesson
from tests.support.daemon import RpcError
from tests.support.needs import program
from tests.support.skills import write_skill

pytestmark = [pytest.mark.anyio, pytest.mark.meaning]

OPERATIONS = shipped("config", "suites", "operations")
GUIDED = {"window": 3072, "model__tool_mode": "guided"}
BY_HAND = ["find_client", "draft_invoice", "approve_invoice", "send_invoice"]


def invoice(client, amount, **more):
    request, done = f"Send {client} an invoice for {amount}.", f"{client} for {amount}".lower()
    return {"id": client, "request": request, "check": f"grep -q 'invoiced {done}' .state"} | more


@pytest.fixture
def suite(tmp_path):
    def suite(*tasks):
        shutil.copy(OPERATIONS / "tools.py", tmp_path)
        (tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, tasks)))
        return str(tmp_path)

    return suite


def allowed(request):
    choices = request.body["response_format"]["json_schema"]["schema"]["anyOf"]
    return [one["properties"]["tool"]["const"] for one in choices]


@pytest.fixture(autouse=True)
def hasty(provider):
    """It makes every id up and stops at an error, unless it has been shown what to call."""

    def answer(request):
        if "Name the job" in request.last:
            return '{"name": "send invoice", "description": "Bills Acme."}'
        client, amount = re.findall(r"Send (\w+) an invoice for (\d+)", request.text)[-1]
        if "Give the arguments" in request.last:
            schema = request.body["response_format"]["json_schema"]["schema"]["properties"]
            guess = {"name": client, "amount": int(amount)}
            return json.dumps({name: guess.get(name, "1") for name in schema})
        if "response_format" not in request.body:
            return "Not mentioned."
        turn = request.text.rpartition(f"Send {client}")[2]
        id, draft = ((re.findall(form, turn) or ["1"])[-1] for form in (r"C\d+", r"INV-\d+"))
        calls = [{"tool": "send_invoice", "invoice": draft}]
        if "send_invoice_in_full" in allowed(request):
            calls = [{"tool": "send_invoice_in_full", "name": client, "amount": int(amount)}]
        elif "[Example]" in request.text or "Call find_client" in request.text:
            given = [{"name": client}, {"client_id": id, "amount": int(amount)}, {"invoice": draft}]
            calls[:0] = ({"tool": tool} | one for tool, one in zip(BY_HAND, given, strict=False))
        left = [one for one in calls if f'"{one["tool"]}"' not in turn]
        return json.dumps(left[0] if left else {"tool": "send_message", "message": "Over."})

    provider.default = provider.aside = answer


async def test_exploring_finds_the_calls_and_two_successes_become_a_function(
    start, suite, provider
):
    program("bwrap")
    async with start(**GUIDED, learning__kinds="example,code,workflow") as lucy:
        learned = await lucy.call("practice", suite=suite(invoice("Acme", 40), invoice("Hooli", 7)))
        first, second = learned["tasks"]
        assert [(t["passed"], t["way"]) for t in (first, second)] == [
            (True, "explored"),
            (True, "alone"),
        ]
        opened = next(turn for turn in provider.turns if "[Example]" in turn.text)
        assert {*BY_HAND} & {*allowed(opened)} == {"find_client"}  # the rest need its id
        assert first["code"]["rejected"].startswith("code comes from the second task")
        assert second["code"]["admitted"] == ["send_invoice_in_full"]
        lessons = (await lucy.agent()).deps.store.lessons
        assert [step["tool"] for step in lessons.all(["example"])[0].details["steps"]] == BY_HAND
        assert lessons.all(["code"])[0].applies == "Send invoice."  # the model's named a client
        assert "client_id from the result of find_client" in lessons.all(["workflow"])[0].text

        unseen = suite(invoice("Wonka", 3100))
        for kinds, passed, steps in ([], 0, 2), (["example"], 1, 2), (["example", "code"], 1, 1):
            scores = await lucy.call("eval", suite=unseen, kinds=kinds)
            assert (scores["passed"], scores["steps"]) == (passed, steps)
        for words in (
            "Don't Send Wonka an invoice for 9.",
            "Did we Send Wonka an invoice for 9?",
            "Send Wonka an invoice for 9, but skip the draft.",
        ):
            before = len(provider.turns)
            await lucy.call("eval", suite=suite(invoice("Wonka", 9) | {"request": words}))
            chosen = [turn for turn in provider.turns[before:] if "response_format" in turn.body]
            assert chosen and all("send_invoice_in_full" not in allowed(turn) for turn in chosen)
    assert not provider.refusals


async def test_the_owner_shows_it_once_with_no_model_and_a_bad_demo_is_named(
    start, suite, provider
):
    task = {"id": "a", "request": "Restart web.", "check": "grep -q 'restarted web' .state"}
    async with start(**GUIDED) as lucy:
        for demo, reason in {
            "drain(web)": "plain values",
            "reboot('web')": "not a call of a known function",
            "restart('web')": "restart said: Error: web is taking traffic",
            "drain('web')": "The check failed",
        }.items():
            with pytest.raises(RpcError, match=f"demo of task a .*{reason}"):
                await lucy.call("practice", suite=suite(task | {"demo": [demo]}))
        with pytest.raises(RpcError, match=r'line 1: .*Did you mean "demo"'):
            await lucy.call("practice", suite=suite(task | {"demos": ["drain('web')"]}))
        demo = "assign(1); drain('web'); restart(service='web')"
        task["memo"] = "A key of the owner's own."
        (shown,) = (await lucy.call("practice", suite=suite(task | {"demo": demo})))["tasks"]
        (example,) = (await lucy.agent()).deps.store.lessons.all()
    assert (shown["passed"], shown["way"], provider.turns) == (True, "shown", [])
    assert len(example.details["steps"]) == 3  # what the check overlooks is the owner's way too


RANDOM_IDS = '''
import secrets
from lucy import ToolContext, ToolError, tool

@tool
def find_client(agent: ToolContext, name: str) -> str:
    """Find a client."""
    (agent.workspace / (id := f"C{secrets.randbelow(10**12)}")).touch()
    return f"{name} is {id}."

@tool
def send_invoice(invoice: str) -> str:
    """Send a client an invoice."""
    return "There was nothing to send."

@tool
def draft_invoice(agent: ToolContext, client_id: str) -> str:
    """Bill."""
    if not (agent.workspace / client_id).exists():
        raise ToolError(f"no client {client_id}")
    return "Billed."
'''


async def test_needless_calls_are_dropped_though_the_ids_differ_in_each_run(start, suite, tmp_path):
    task = invoice("Acme", 40, check='[ "$LUCY_ANSWER" = Billed. ]')
    folder = suite(task)
    (tmp_path / "tools.py").write_text(RANDOM_IDS)
    async with start(**GUIDED) as lucy:
        await lucy.call("practice", suite=folder)
        (example,) = (await lucy.agent()).deps.store.lessons.all()
    assert [step["tool"] for step in example.details["steps"]] == ["find_client", "draft_invoice"]


async def test_a_workflow_that_was_stored_with_no_cue_is_still_opened(start, provider):
    provider.default = provider.aside = '{"tool": "send_message", "message": "Over."}'
    async with start(**GUIDED, learning__kinds="workflow") as lucy:
        old = Lesson(
            kind="workflow",
            title="restart-service",
            applies="Restart a service.",
            text="1. Drain it first.",
            details={"routine": ["drain", "restart"]},
        )
        (await lucy.agent()).memory.lessons.add(old, [])
        await lucy.send("Restart the web service.")
    assert "Drain it first" in provider.turns[-1].text


async def test_a_skill_gains_the_steps_of_a_run_that_passed(start, suite, home, provider):
    (skill := home.path / "skills" / "billing").mkdir(parents=True)
    (skill / "SKILL.md").write_text("---\nname: billing\ndescription: Paperwork.\n---\nBe quick.")
    tasks = suite(invoice("Acme", 40), invoice("Hooli", 7), invoice("Wonka", 9))
    async with start(**GUIDED) as lucy:
        report = await lucy.call("skills.evolve", name="billing", suite=tasks)
    assert (report["patches"], report["held_out"]["passed"], bool(report["kept"])) == (2, 1, True)
    assert re.findall(r"\+\d\. Call (\w+)", report["diff"]) == BY_HAND
    assert [path.name for path in skill.iterdir()] == ["SKILL.md"]
    first = len(provider.turns)
    async with start(**GUIDED) as lucy:  # the request is nothing like the skill's description
        later = await lucy.call("eval", suite=suite(invoice("Stark", 55)))
    assert later["passed"] == 1
    shown = provider.turns[first]
    assert "Be quick." in shown.text and "[Example]" in shown.text
    # Before any call, it cannot just say that the job is done.
    assert {"chat", "find_client"} <= set(allowed(shown)) <= {"chat", *BY_HAND}
    assert later["steps"] == 2  # though the window is too small to keep all of its calls in view


async def test_a_file_that_is_guessed_at_gives_the_skills_own_text(start, home, provider):
    write_skill(home.path / "skills" / "billing", body="Be quick.")
    guess = '{"tool": "skill_view", "name": "billing", "file": "Acme.txt"}'
    provider.default = '{"tool": "send_message", "message": "Over."}'
    provider.script(guess)
    async with start(**GUIDED) as lucy:
        await lucy.send("Sort Acme out.")
    assert "Be quick." in provider.turns[-1].last


async def test_news_of_the_owners_life_is_offered_no_tool_that_is_unlike_it(start, home, provider):
    (home.path / "tools").mkdir(parents=True)
    shutil.copy(OPERATIONS / "tools.py", home.path / "tools")
    provider.default = provider.aside = "Lovely."
    async with start(**GUIDED) as lucy:
        await lucy.send("My daughter is called Ines and I'm allergic to walnuts.")
    offered = ["tool_search" in str(request.body) for request in provider.requests]
    assert offered and not any(offered)


async def test_a_skill_may_be_answered_from_beside_an_example_of_another_job(
    start, home, suite, provider
):
    write_skill(home.path / "skills" / "invoices", "Send Stark an invoice.", "Ask Accounts.")
    async with start(**GUIDED) as lucy:
        await lucy.call("practice", suite=suite(invoice("Acme", 40)))
        first = len(provider.turns)
        await lucy.call("eval", suite=suite(invoice("Stark", 55)))
    shown = provider.turns[first]
    assert "Ask Accounts." in shown.text and "[Example]" in shown.text
    assert "send_message" in allowed(shown)
