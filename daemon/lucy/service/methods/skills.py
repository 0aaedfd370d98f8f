"""An agent's skills, as its owner sees and curates them."""

from lucy.agent.agent import Agent
from lucy.memory.cause import Cause
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, Label, agent_method, method

_SHOWN = {"number", "time", "author", "reason"}


@agent_method("skills.list")
async def list_skills(agent: Agent) -> Json:
    return agent.memory.skills.scan().as_json()


@agent_method("skills.show")
async def show(agent: Agent, name: Label, version: Id | None = None) -> Json:
    skills, rows = agent.memory.skills, agent.store.skills
    skill = skills.get(name, retired_too=True)
    versions = rows.versions(skill.name) if skill.origin == "agent" else []
    if version:
        then = skills.version(skill.name, version)
        content = {"description": then.description, "body": then.body, "files": [*then.files]}
    else:
        content = {"body": skills.read(name), "files": skills.files(name)}
    history = [one.model_dump(include=_SHOWN) for one in versions]
    return skill.as_json() | content | {"versions": history}


@agent_method("skills.pin")
async def pin(agent: Agent, name: Label) -> Json:
    name = agent.memory.skills.get(name).name
    agent.store.skills.pin(name)
    return {"name": name, "pinned": True}


@agent_method("skills.unpin")
async def unpin(agent: Agent, name: Label) -> Json:
    rows = agent.store.skills
    if name not in rows.state().pins:  # a pin outlasts a folder that has gone
        name = agent.memory.skills.get(name).name
    rows.unpin(name)
    return {"name": name, "pinned": False}


@agent_method("skills.revert")
async def revert(agent: Agent, name: Label, version: Id, force: bool = False) -> Json:
    cause = Cause("owner", f"reverted to version {version}")
    number = agent.memory.skills.revert(name, version, cause, force=force)
    return {"name": name, "version": number}


@method("skills.remove")
async def remove(call: Call, name: Label) -> Json:
    async with call.agent() as agent:
        removed = agent.memory.lessons.remove_skill(name)
    call.daemon.changes.note(call.name, ["skills"])  # a person's skill is in no table
    return removed.as_json()
