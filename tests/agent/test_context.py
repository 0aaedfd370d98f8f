import json
from datetime import timedelta
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from lucy.agent.compaction import oldest_half
from lucy.agent.context.assemble import Parts, assemble
from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.tool_listing import standing_listing
from lucy.agent.tools import built_in_tools, core_specs
from lucy.model.gateway import Gateway
from lucy.model.profile import profile_of
from lucy.prompts import Prompts
from lucy.settings.schema import check_settings
from lucy.store.rows import Block, Entry
from tests.support import strict

PROMPTS = Prompts(Path("no-overrides"))
TOOLS = tuple(tool for tool in built_in_tools() if tool.origin != "agents")
QUESTION = "Quokka?"


@cache
def plan(**model):
    gateway = Gateway(profile_of(check_settings({"model": model})), None, PROMPTS, None)
    return gateway, TokenBudget(gateway, core_specs(), PROMPTS)


def accepted(gateway, context):
    body = gateway.dialect.encode(context.request) | {"max_tokens": gateway.profile.reply_tokens}
    assert strict.check(body, gateway.profile.window) <= context.budget
    return body


UNITS = ["word ", "<|endoftext|>", "東京", "👩‍👩‍👧", '"\\', "\n", "\x00", "9", "é"]


def any_history(*, huge):
    """Huge texts take most of the time, in being counted."""
    texts = st.one_of(
        st.text(min_size=1, max_size=60),
        st.builds(
            str.__mul__,
            st.sampled_from(UNITS),
            st.sampled_from([1, 20, 300, 3000 if huge else 600]),
        ),
        st.just("." + " " * (2_000_000 if huge else 2000)),
    )
    arguments = st.one_of(
        texts,
        texts.map(lambda text: json.dumps({"content": text})),
        st.sampled_from(["", "[]", '{"a": NaN}', '{"a": 1e999}', '{"a": "\\ud800"}', "[" * 5000]),
    )
    calls = st.tuples(st.sampled_from(["send_message", "", "no such.tool", "x" * 99]), arguments)
    steps = st.tuples(
        st.just("") | texts,
        st.one_of(
            st.lists(st.tuples(calls, st.none() | texts), min_size=1, max_size=4),
            st.just([(("wide", "{}"), "ok")] * (150 if huge else 30)),
        ),
    )
    remarks = st.tuples(st.sampled_from(["user", "assistant"]), texts).map(list)
    return given(
        history=st.lists(remarks | steps, max_size=8),
        question=texts,
        since=st.lists(steps, max_size=3),
        lost=st.integers(0, 3),
        blocks=st.lists(texts, max_size=4),
        summary=st.just("") | texts,
        preamble=st.just("") | texts,
        window=st.sampled_from([2560, 4096, 32000]),
        mode=st.sampled_from(["native", "guided"]),
        shrunk=st.booleans(),
    )


def entries_of(history):
    entries = []

    def add(role, text, **details):
        id = len(entries) + 1
        entries.append(Entry(id=id, record_id=id, role=role, text=text, **details))

    for at, item in enumerate(history):
        if isinstance(item, list):
            add(*item)
            continue
        text, made = item
        listed = [
            {"id": f"c{at}_{n}", "name": name, "arguments": given}
            for n, ((name, given), _) in enumerate(made)
        ]
        add("assistant", text, calls=listed)
        for call, (_, result) in zip(listed, made, strict=True):
            if result is not None:
                add("tool", result, call_id=call["id"])
    return entries


@pytest.mark.parametrize("examples", [20, pytest.param(120, marks=pytest.mark.slow)])
def test_any_history_becomes_a_valid_request_that_fits_and_holds_the_question(examples):
    patient = settings(deadline=None, database=None, suppress_health_check=list(HealthCheck))
    seed(1)(
        settings(patient, max_examples=examples)(any_history(huge=examples > 20)(check_history))
    )()


def check_history(history, question, since, lost, blocks, summary, preamble, window, mode, shrunk):
    gateway, budget = plan(name="openai/stand-in", context_window=window + 500, tool_mode=mode)
    earlier = len(entries_of(history))
    entries = entries_of([*history, ["user", QUESTION + question], *since])
    parts = Parts(
        blocks=[Block(name=f"b{n}", position=n, text=t, shown=t) for n, t in enumerate(blocks)],
        summary=summary,
        entries=entries[min(lost, earlier) :],
        asking=earlier + 1,
        preamble=preamble,
    )
    context = assemble(parts, budget, budget.least_budget if shrunk else gateway.budget)
    assert context.tokens <= context.budget
    body = accepted(gateway, context)
    assert any(QUESTION in strict.text_of(message) for message in body["messages"])


PARALLEL = ("", [(("conversation_search", "{}"), "A result. " * 9)] * 3)
CONVERSATION = entries_of([["user", "Look."], PARALLEL, PARALLEL, ["assistant", "Seen."]] * 12)


def parts_of(entries):
    question = Entry(id=999, record_id=999, role="user", text=QUESTION)
    return Parts(blocks=[], summary="", entries=[*entries, question], asking=999)


def test_a_history_cut_at_any_boundary_is_still_a_valid_request():
    gateway, budget = plan(name="openai/stand-in", context_window=32000)
    for start in range(11):
        for end in range(start, 21):
            context = assemble(parts_of(CONVERSATION[start:end]), budget, gateway.budget)
            assert accepted(gateway, context)["messages"][-1]["content"] == QUESTION


def test_eviction_under_any_budget_takes_a_call_together_with_its_results():
    gateway, budget = plan(name="openai/stand-in", context_window=32000)
    for limit in range(budget.least_budget, budget.least_budget + 600, 13):
        context = assemble(parts_of(CONVERSATION), budget, limit)
        accepted(gateway, context)
        leaving = oldest_half(context)
        made = {call["id"] for entry in leaving for call in entry.calls}
        assert made == {entry.call_id for entry in leaving if entry.role == "tool"} != set()
        assert not assemble(parts_of(CONVERSATION[len(leaving) :]), budget, limit).overflow


@pytest.mark.parametrize(("model", "most"), [({"name": "openai/stand-in"}, 1200), ({}, 700)])
def test_the_fixed_prompt_is_small(model, most):
    _, budget = plan(**model)
    assert budget.fixed + standing_listing(budget, TOOLS, (), ()).cost <= most


def test_the_embedded_model_has_room_in_a_window_of_2560_tokens():
    _, budget = plan(context_window=2560)
    assert budget.room > 1000


@pytest.mark.anyio
async def test_two_turns_a_minute_apart_share_their_prefix_byte_for_byte(lucy, provider, clock):
    for text in ("One.", "Two.", "Three."):
        await lucy.send(text)
        clock.now += timedelta(minutes=1)
        await lucy.settle()
    _, earlier, later = provider.turns
    assert later.body["tools"] == earlier.body["tools"]
    assert later.messages[: len(earlier.messages) - 1] == earlier.messages[:-1]


@pytest.mark.anyio
async def test_the_context_method_shows_each_section_against_the_budget(lucy):
    await lucy.send("Remember the milk.")
    shown = await lucy.call("context")
    assert sum(section["tokens"] for section in shown["sections"]) == shown["tokens"]
    assert strict.prompt_tokens(shown["request"]) <= shown["tokens"] <= shown["budget"]
    assert shown["request"]["messages"][1]["content"] == "Remember the milk."


@pytest.mark.anyio
@pytest.mark.parametrize("automatic", [True, False])
async def test_what_is_outside_the_context_is_recalled_but_not_stored_again(
    start, provider, automatic
):
    fact = "My cat is called Biscuit."
    async with start(memory__auto_recall=automatic) as lucy:
        await lucy.call("import", items=[{"fingerprint": "1", "text": fact, "speaker": "Ann"}])
        await lucy.send("What is my cat called?")
        assert (fact in provider.turns[-1].last) == automatic
        assert (await lucy.status())["messages"] == 3
        assert "Biscuit" not in json.dumps(await lucy.call("context"))


@pytest.mark.anyio
async def test_a_message_is_answered_even_if_automatic_recall_breaks(lucy, monkeypatch):
    async def broken(*_, **__):
        raise KeyError

    monkeypatch.setattr("lucy.memory.agent_memory.recall", broken)
    assert await lucy.send("What is my cat called?") == ["OK."]


@pytest.mark.anyio
async def test_a_prompt_in_the_home_overrides_the_shipped_one(start, home, provider):
    home.prompts.mkdir(parents=True)
    (home.prompts / "system.j2").write_text("You are a pirate.")
    async with start() as lucy:
        await lucy.send("Ahoy.")
    assert provider.turns[0].system.startswith("You are a pirate.")
