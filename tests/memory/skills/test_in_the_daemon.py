import json

import pytest
import skills_ref

from lucy.memory.cause import Cause
from lucy.store.rows import Approval
from lucy.store.sqlite.transfer import export_lines
from tests.support.daemon import RpcError

pytestmark = pytest.mark.anyio

AGENT = Cause("agent", "skill_manage")


async def test_forgetting_a_text_reaches_every_version_name_file_and_approval(lucy, clock):
    memory = (await lucy.agent()).deps.memory
    skills = memory.skills
    skills.save(skills.draft_create("door", "Opens it.", "Knock. Say Quokka77.\nEnter."), AGENT)
    skills.save(skills.draft_file("door", "quokka77.txt", "x"), AGENT)
    skills.save(skills.draft_file("door", "a.txt", "One\nquokka77\nTwo"), AGENT)
    skills.save(skills.draft_patch("door", "Say Quokka77.", "Wait."), AGENT)
    skills.save(skills.draft_create("quokka77", "Named for it.", "Hop."), AGENT)
    skills.save(skills.draft_create("vault", "Uses Quokka77.", "Turn."), AGENT)
    await lucy.call("skills.pin", name="quokka77")
    for arguments in ('{"say": "quokka77"}', "{}"):
        asked = Approval(event_id=9, tool="t", arguments=arguments, expires=clock(), answer_id=9)
        memory.store.approvals.save(asked)

    outcome = await lucy.call("forget", text="quokka77", erase=True)

    assert outcome["traces"] == []
    [found] = outcome["agents"]
    assert (found["skills"], found["skills_in_part"]) == (["quokka77", "vault"], ["door"])
    assert [approval.arguments for approval in memory.store.approvals.all()] == ["{}"]
    [server] = skills.all()
    assert server.own
    assert list(server.folder.parent.iterdir()) == [server.folder]
    assert skills_ref.validate(server.folder) == []
    assert (skills.files("door"), skills.read("door", "a.txt")) == (["a.txt"], "One\nTwo")
    assert (await lucy.call("skills.show", name="door", version=1))["body"] == "Knock.\nEnter."


async def test_forgetting_a_message_takes_what_its_turn_wrote_in_skills(lucy):
    memory = (await lucy.agent()).deps.memory
    skills, turn = memory.skills, Cause("agent", "skill_manage", 7)
    memory.keep_message("user", "The code is Quokka77.", event_id=7)
    skills.save(skills.draft_create("door", "Opens it.", "Knock."), AGENT)
    skills.save(skills.draft_patch("door", "Knock.", "Knock.\nName a small marsupial."), turn)
    skills.save(skills.draft_create("vault", "A marsupial opens it.", "Turn."), turn)
    skills.save(skills.draft_patch("door", "Knock.", "Ring."), AGENT)
    memory.keep("result", skills.read("door"), event_id=8)

    await lucy.call("forget", text="quokka77", erase=True)

    assert [(skill.name, skills.read(skill.name)) for skill in skills.all()] == [("door", "Ring.")]
    assert "marsupial" not in "".join(export_lines(memory.store.database))


async def restore(lucy, agent, text):
    _, *rows, _ = map(json.loads, text.splitlines())
    draft = await lucy.call("internal.restore.begin", agent=agent, version=1, last_ids={})
    await lucy.call(
        "internal.restore.add", agent=agent, lines=[{"line": 1} | r for r in rows], **draft
    )
    await lucy.call("internal.restore.finish", agent=agent, **draft)


async def test_an_export_carries_own_skills_and_cannot_write_outside_them(lucy):
    memory = (await lucy.agent()).deps.memory
    memory.skills.save(memory.skills.draft_create("tea", "Makes tea.", "Boil."), AGENT)
    memory.skills.save(memory.skills.draft_file("tea", "a.md", "Leaves."), AGENT)
    await lucy.call("skills.pin", name="tea")
    text = "".join(export_lines(memory.store.database))

    await restore(lucy, "copy", text)

    assert (lucy.home.agent("copy") / "skills/tea/a.md").read_text() == "Leaves."
    copy = await lucy.call("skills.show", agent="copy", name="tea")
    assert (copy["own"], copy["pinned"], len(copy["versions"])) == (True, True, 2)
    for good, bad in (('"a.md"', '"../../a.md"'), ('"tea"', '"../tea"')):
        with pytest.raises(RpcError, match="cannot name"):
            await restore(lucy, "other", text.replace(good, bad))
