"""The skill as it was at the start, copies of it with other texts, and keeping one of those."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from anyio.to_thread import run_sync
from pydantic import BaseModel

from lucy.errors import InvalidInputError, LucyError
from lucy.learning.evolve.edits import Texts
from lucy.learning.practice.job import Job
from lucy.learning.practice.runner import PracticeRunner
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.cause import Cause
from lucy.memory.skills import Draft, Skill, revising
from lucy.memory.skills.discovery import FOLDER
from lucy.memory.skills.files import MAIN, entries
from lucy.memory.skills.installing import copy_folder
from lucy.memory.skills.mirror import Mirror
from lucy.memory.skills.skill import printable, well_formed
from lucy.model.messages import Json
from lucy.model.tokens import clip


class Outline(BaseModel):
    steps: list[str]


@dataclass(frozen=True)
class Frozen:
    memory: AgentMemory
    skill: Skill  # a draft counts as the agent's own
    folder: Path
    texts: Texts
    stamp: str

    def fault(self, texts: Texts) -> str:
        """Why these texts would not make a valid skill, or an empty string if they would."""
        try:
            if self.skill.own:
                self._draft(texts)
            else:  # a person's paths and front matter are not checked
                for text in self._changed(texts).values():
                    Draft("any", "Any.", text).checked()
        except InvalidInputError as error:
            return str(error)
        return "" if texts[MAIN].strip() else "It leaves no instructions."

    @asynccontextmanager
    async def copy(self, texts: Texts) -> AsyncIterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as parent:
            copy = Path(parent, self.skill.name)
            await run_sync(copy_folder, self.folder, copy)
            revising.rewrite(copy, self._changed(texts))
            yield copy

    async def keep(self, texts: Texts, reason: str) -> Json:
        skills, root = self.memory.skills, self.memory.store.folder / FOLDER
        async with self.copy(texts) as copy:
            if _stamp(self.memory, self.skill.name) != self.stamp:
                raise LucyError(
                    f"{self.skill.name} was changed meanwhile, so nothing was kept. Run it again."
                )
            if not self.skill.own:
                original = revising.put_in_front(copy, self.skill, root)
                return {
                    "folder": printable(root / self.skill.name),
                    "original": printable(original),
                    "set_aside": original != self.skill.folder,
                }
        version = skills.save(self._draft(texts), Cause("lucy", reason))
        skills.sync()
        return {"folder": printable(root / self.skill.name), "version": version}

    def _changed(self, texts: Texts) -> Texts:
        return {path: text for path, text in texts.items() if text != self.texts.get(path)}

    def _draft(self, texts: Texts) -> Draft:
        others = {path: text for path, text in texts.items() if path != MAIN}
        return Draft(self.skill.name, self.skill.description, texts[MAIN], others).checked()


@asynccontextmanager
async def freeze(
    job: Job, runner: PracticeRunner, name: str, purpose: str | None
) -> AsyncIterator[Frozen]:
    """Copies the named skill. Given a purpose, it has the model draft a new one instead."""
    memory = runner.memory
    stamp = _stamp(memory, name)
    await _start_over_unless(job, stamp)
    memory.scratch.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=memory.scratch) as scratch:
        if purpose is None:
            skill = _existing(memory, name)
            await run_sync(copy_folder, skill.folder, Path(scratch, skill.name))
        elif stamp:
            raise InvalidInputError(f"A skill named {name} exists. To evolve it, drop --draft.")
        else:
            draft = await job.once("draft", Draft, partial(_draft, runner, name, purpose))
            Mirror(Path(scratch)).write(name, draft.contents())
            skill = Skill(name, draft.description, Path(scratch, name), "agent", own=True)
        folder = Path(scratch, skill.name)
        yield Frozen(memory, skill, folder, await run_sync(revising.texts_of, folder), stamp)


def _existing(memory: AgentMemory, name: str) -> Skill:
    try:
        skill = memory.skills.get(name)
    except InvalidInputError as error:
        raise InvalidInputError(f'{error} For a new one, add --draft "what it is for".') from None
    revising.check_room(skill, memory.store.folder / FOLDER)
    return skill


async def _draft(runner: PracticeRunner, name: str, purpose: str) -> Draft:
    tools = [f"{tool.name}: {tool.spec.description}" for tool in runner.tools]
    draft = runner.memory.skills.draft_create(name, purpose, purpose)
    offered = clip("\n".join(tools), runner.asker.limit // 2)
    answer = await runner.asker.ask("evolve/draft", Outline, purpose=purpose, tools=offered)
    if not answer or not (steps := [step.strip() for step in answer.steps if step.strip()]):
        raise LucyError("The model wrote no usable draft. Reword --draft, or write a first one.")
    body = "\n".join(f"{number}. {step}" for number, step in enumerate(steps, 1))
    return replace(draft, body=body).checked()


async def _start_over_unless(job: Job, stamp: str) -> None:
    """Discards the job's saved runs if the skill has changed since they were made."""

    async def now() -> str:
        return stamp

    if await job.once("stamp", str, now) != stamp:
        job.clear()
        await job.once("stamp", str, now)


def _stamp(memory: AgentMemory, name: str) -> str:
    """A fingerprint of the skill's files. It is empty if there is no such skill."""
    for skill in memory.skills.all():
        if skill.name in (name, well_formed(name)):
            found = [(p, e.stat(follow_symlinks=False)) for p, e in entries(skill.folder)]
            return ascii((skill.folder, [(p, s.st_size, s.st_mtime_ns) for p, s in found]))
    return ""
