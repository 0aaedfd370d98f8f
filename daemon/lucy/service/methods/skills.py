"""An agent's skills, as its owner sees and curates them."""

from lucy.memory.cause import Cause
from lucy.model.messages import Json
from lucy.service.methods.table import Call, Id, Label, method

_SHOWN = {"number", "time", "author", "reason"}


@method("skills.list")
async def list_skills(call: Call) -> Json:
    async with call.agent() as agent:
        return agent.deps.memory.skills.scan().as_json()


@method("skills.show")
async def show(call: Call, name: Label, version: Id | None = None) -> Json:
    async with call.agent() as agent:
        skills, rows = agent.deps.memory.skills, agent.deps.store.skills
        skill = skills.get(name)
        versions = rows.versions(skill.name) if skill.origin == "agent" else []
        if version:
            then = skills.version(skill.name, version)
            content = {"description": then.description, "body": then.body, "files": [*then.files]}
        else:
            content = {"body": skills.read(name), "files": skills.files(name)}
    history = [one.model_dump(include=_SHOWN) for one in versions]
    return skill.as_json() | content | {"versions": history}


@method("skills.pin")
async def pin(call: Call, name: Label) -> Json:
    async with call.agent() as agent:
        name = agent.deps.memory.skills.get(name).name
        agent.deps.store.skills.pin(name)
    return {"name": name, "pinned": True}


@method("skills.unpin")
async def unpin(call: Call, name: Label) -> Json:
    async with call.agent() as agent:
        rows = agent.deps.store.skills
        if name not in rows.state().pins:  # a pin outlasts a folder that has gone
            name = agent.deps.memory.skills.get(name).name
        rows.unpin(name)
    return {"name": name, "pinned": False}


@method("skills.revert")
async def revert(call: Call, name: Label, version: Id, force: bool = False) -> Json:
    async with call.agent() as agent:
        cause = Cause("owner", f"reverted to version {version}")
        number = agent.deps.memory.skills.revert(name, version, cause, force=force)
    return {"name": name, "version": number}


@method("skills.remove")
async def remove(call: Call, name: Label) -> Json:
    async with call.agent() as agent:
        return agent.deps.memory.skills.remove(name).as_json()
