"""Tools and skills in the context: listed, hinted, searched for, and within the budget."""

import json

import pytest
from skills_ref import validate

from lucy.model.tokens import count
from tests.benchmarks import many_skills
from tests.support.needs import program
from tests.support.provider import call

pytestmark = pytest.mark.anyio


def head(request):
    return request.system, request.body.get("tools")


def add_skill(home, name, description, body="Do it well.", **files):
    folder = home.path / "skills" / name
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{body}")
    for file, text in files.items():
        (folder / file).write_text(text)


@pytest.mark.meaning
async def test_a_bare_home_stays_within_the_fixed_prompt_and_hints_at_the_workspace(
    lucy, provider, home
):
    sections = {s["name"]: s["tokens"] for s in (await lucy.call("context"))["sections"]}
    assert sections["instructions"] + sections["tools"] + sections["skills"] <= 1200
    await lucy.send("Hi!")
    assert "write_file" not in provider.turns[0].text
    written = {"path": "list.txt", "content": "eggs"}
    provider.script(call("use_tool", name="write_file", arguments=written), "Saved.")
    await lucy.send("Put my shopping list in a text file.")
    assert "write_file" in provider.turns[1].last
    assert head(provider.turns[1]) == head(provider.turns[0])
    assert (home.agent("main") / "workspace" / "list.txt").read_text() == "eggs"


async def test_a_tool_can_be_kept_at_the_head(start, provider):
    async with start(tools__always="*_file,run_command") as lucy:
        await lucy.send("Hi!")
    assert {"edit_file", "run_command"} < {
        t["function"]["name"] for t in head(provider.turns[0])[1]
    }


@pytest.mark.meaning
async def test_a_new_skill_is_named_at_once_and_disclosed_step_by_step(lucy, provider, home):
    program("bwrap")
    await lucy.send("Hi!")
    add_skill(home, "tides", "Work out tide times.", "Run moon.sh.", **{"moon.sh": "echo high"})
    provider.script(
        call("skill_view", name="tides"),
        call("skill_view", name="tides", file="../../config.toml"),
        call("run_command", command="sh /skills/tides/moon.sh; echo x > /skills/tides/moon.sh"),
        "High.",
    )
    await lucy.send("When is the tide?")
    assert "- tides: Work out tide times." in provider.turns[1].system
    assert "moon.sh" not in provider.turns[1].text
    body, outside, ran = provider.turns[-1].results
    assert body.startswith("Run moon.sh.")
    assert "/skills/tides: moon.sh" in body
    assert outside.startswith("Error")
    assert "high" in ran
    assert "Read-only" in ran


async def test_the_agent_writes_valid_skills_of_its_own_and_cannot_touch_a_persons(
    lucy, provider, home
):
    add_skill(home, "theirs", "A person's.")
    provider.script(
        call("skill_manage", action="create", name="brew", description="Tea: how", content="Boil."),
        call("skill_manage", action="patch", name="brew", old_content="Boil", content="Steep"),
        call("skill_manage", action="patch", name="theirs", old_content="well", content="badly"),
        call("skill_view", name="brew"),
        "Done.",
    )
    await lucy.send("Learn this.")
    *_, refused, read = provider.turns[-1].results
    assert (refused[:5], read) == ("Error", "Steep.")
    assert validate(home.agent("main") / "skills" / "brew") == []
    await lucy.send("And now?")
    assert "- brew: Tea: how" in provider.turns[-1].system


async def test_a_skill_in_use_survives_compaction_until_its_turn_ends(start, provider, home):
    add_skill(home, "audit", "Audit the ledgers.", "Always round to the nearest groat.")
    (workspace := home.agent("main") / "workspace").mkdir(parents=True)
    for number in range(12):
        (workspace / f"{number}.txt").write_text(f"row {number} " * 200)
    reads = [call("read_file", path=f"{number}.txt") for number in range(12)]
    async with start(window=4096) as lucy:
        provider.script(call("skill_view", name="audit"), *reads[:8], reads[8:], "Audited.")
        await lucy.send("Audit them.")
        assert provider.asides
        assert all("groat" in turn.text for turn in provider.turns[1:])
        provider.script(*reads[:6], "Read.")
        await lucy.send("Read them again.")
    assert not any("groat" in result for result in provider.turns[-1].results)
    assert not provider.refusals


@pytest.mark.parametrize("mode", [pytest.param("native", marks=pytest.mark.meaning), "guided"])
async def test_a_thousand_skills_and_two_hundred_tools_fit_and_are_found(
    start, provider, home, mode
):
    many_skills.furnish(home)
    text, wanted = many_skills.TOOL_REQUESTS[0]
    async with start(model__tool_mode=mode) as lucy:
        pinned = many_skills.SKILLS[-1][0]
        await lucy.call("skills.pin", name=pinned)
        offered = 0
        for request, name in many_skills.SKILL_REQUESTS:
            await lucy.send(request)
            offered += f"- {name}:" in provider.turns[-1].last
        if mode == "native":
            assert offered >= 36
            provider.script(
                call("skill_search", query=many_skills.SKILLS[7][1]),
                call("tool_search", query=dict(many_skills.TOOLS)[wanted]),
                call("use_tool", name=wanted, arguments={"details": text}),
                "Done.",
            )
            await lucy.send("Look further.")
            skills, tools, ran = provider.turns[-1].results[-3:]
            assert skills.startswith(f"- {many_skills.SKILLS[7][0]}:")
            assert tools.startswith(f"- {wanted}:")
            assert ran == f"{wanted} ran."
        context = await lucy.call("context")
    assert not provider.refusals
    assert pinned in provider.turns[0].system
    assert count(json.dumps(context["request"])) < 8192
    assert len({json.dumps(turn.body.get("tools")) for turn in provider.turns}) == 1
    assert len({turn.system.partition("<persona>")[0] for turn in provider.turns}) == 1
