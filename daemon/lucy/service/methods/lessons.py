"""The owner's say in learning: feedback on episodes, and the state of lessons."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from lucy.agent.agent import Agent
from lucy.agent.episodes import LONGEST
from lucy.errors import InvalidInputError
from lucy.learning.code.replay import edit_code
from lucy.learning.reflection import LONGEST_GUIDELINE, MOST_GUIDELINES
from lucy.learning.training import samples
from lucy.memory.lessons import LONGEST_RULE
from lucy.memory.skills import Draft
from lucy.model.messages import Json
from lucy.model.tokens import count
from lucy.service.methods.table import Call, Id, agent_method, method
from lucy.settings.schema import LessonKind
from lucy.store.rows import IN_USE, Episode, Lesson
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.lessons import TrackRecord

_MOST_SHOWN = 10  # of a lesson's evidence, and of its trials
_PAGE = 50  # episodes
_LONGEST = {"guideline": LONGEST_GUIDELINE, "rule": LONGEST_RULE}

State = Literal["proposed", "candidate", "trusted", "retired"]


@method("feedback")
async def feedback(
    call: Call,
    verdict: Literal["good", "bad"],
    note: Annotated[str, Field(max_length=LONGEST)] = "",
    episode: Id | None = None,
) -> Json:
    async with call.agent() as agent:
        turn = agent.store.transcript.last_answered()  # another may end while it is being paused
    async with _changing(call) as agent:
        judged = _numbered(agent.store, episode) if episode else _of_turn(agent, turn)
        outcome = "success" if verdict == "good" else "failure"
        retired = agent.memory.lessons.give_feedback(judged, outcome, note.strip())
        learning = agent.deps.settings.background.learning
        return {"episode": _episode(judged), "retired": retired, "learning": learning}


@agent_method("lessons.list")
async def list_lessons(
    agent: Agent,
    kinds: tuple[Literal[LessonKind, "rule"], ...] = (),
    states: tuple[State, ...] = (),
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100,
    words: Annotated[str, Field(max_length=1000)] = "",
    before: Id | None = None,
) -> Json:
    lessons, wanted = agent.store.lessons, words.casefold().split()
    matching = [one for one in lessons.all(kinds)[::-1] if _holds(one, wanted)]
    found = [one for one in matching if not states or one.state in states]
    left, records = [one for one in found if not before or one.id < before], lessons.records()
    return {
        "lessons": [_lesson(one, records[one.id]) for one in left[:limit]],
        "total": len(found),
        "more": len(left) > limit,
        "states": dict(Counter(one.state for one in matching)),
    }


@agent_method("lessons.show")
async def show(agent: Agent, id: Id) -> Json:
    store, shown = agent.store, _described(agent.store, _get(agent.store, id))
    for key, role in (("evidence", "evidence"), ("trials", "trial")):
        ids = store.lessons.episodes(id, role)
        latest = store.episodes.among(ids[-_MOST_SHOWN:])
        shown[key] = {"total": len(ids), "episodes": [_episode(one) for one in latest]}
    return shown


@method("lessons.edit")
async def edit(
    call: Call, id: Id, text: Annotated[str, Field(max_length=20_000, pattern=r"\S")]
) -> Json:
    async with _changing(call) as agent:
        lesson = _get(agent.store, id)
        if lesson.kind == "code":
            await edit_code(agent.memory, agent.deps.toolbox, agent.deps.prompts, lesson, text)
            return _described(agent.store, lesson)
        if lesson.kind == "workflow":
            Draft(lesson.title, lesson.applies, text).checked()
        elif (most := _LONGEST.get(lesson.kind)) and count(text := " ".join(text.split())) > most:
            raise InvalidInputError(
                f"A {lesson.kind} has at most {most} tokens, not {count(text)}. "
                "Shorten it, or put it in core memory."
            )
        agent.memory.lessons.edit(lesson, text.strip())
        return _described(agent.store, lesson)


@method("lessons.approve")
async def approve(call: Call, id: Id) -> Json:
    async with _changing(call) as agent:
        if (lesson := _get(agent.store, id)).state not in IN_USE:
            standing = agent.store.lessons.in_use("guideline", "text")
            if lesson.kind == "guideline" and len(standing) >= MOST_GUIDELINES:
                raise InvalidInputError(
                    f"{len(standing)} guidelines are in use, which is the most. Retire one first."
                )
            state = "trusted" if lesson.kind == "rule" else "candidate"
            agent.memory.lessons.move(lesson, state, "the owner approved it")
        return _described(agent.store, lesson)


@method("lessons.retire")
async def retire(call: Call, id: Id) -> Json:
    async with _changing(call) as agent:
        lesson = _get(agent.store, id)
        agent.memory.lessons.move(lesson, "retired", "the owner retired it")
        return _described(agent.store, lesson)


@method("lessons.pin")
async def pin(call: Call, id: Id) -> Json:
    async with _changing(call) as agent:
        if (lesson := _get(agent.store, id)).state not in IN_USE:
            raise InvalidInputError(f"Lesson {id} is {lesson.state}. Approve it first.")
        lesson.pinned = True
        return _described(agent.store, agent.store.lessons.save(lesson))


@method("lessons.unpin")
async def unpin(call: Call, id: Id) -> Json:
    async with _changing(call) as agent:
        lesson = _get(agent.store, id)
        lesson.pinned = False
        return _described(agent.store, agent.store.lessons.save(lesson))


@agent_method("episodes.export")
async def export(agent: Agent, after: Id | None = None, all: bool = False) -> Json:
    page = agent.store.episodes.after(after or 0, _PAGE)
    last = page[-1].id if len(page) == _PAGE else None
    return {"samples": samples(page, labelled=all), "next": last}


@asynccontextmanager
async def _changing(call: Call) -> AsyncIterator[Agent]:
    """Pauses the agent, since learning that is under way would overwrite the change."""
    async with call.agent() as agent:
        try:
            async with agent.paused():
                yield agent
                agent.memory.skills.sync()
        finally:
            call.daemon.pool.wake(agent.name)


def _holds(lesson: Lesson, words: list[str]) -> bool:
    text = f"{lesson.title} {lesson.applies} {lesson.text}".casefold()
    return all(word in text for word in words)


def _of_turn(agent: Agent, turn: int | None) -> Episode:
    """The turn's episode. A turn that called no tool has none yet, so one is made."""
    event = agent.store.inbox.get(turn) if turn else None
    if not event or not (episode := agent.deps.episodes.episode_of(event)).task:
        raise InvalidInputError(f"{agent.name} has given you no answer to judge yet.")
    episode.answer = agent.deps.episodes.answer_of(event)
    return episode


def _numbered(store: AgentStore, id: int) -> Episode:
    if not (episode := store.episodes.get(id)):
        raise InvalidInputError(f"There is no episode {id}. `lucy lessons show` lists some.")
    if episode.stage == "running":
        raise InvalidInputError(f"Episode {id} has not ended. `lucy inbox` shows why.")
    return episode


def _get(store: AgentStore, id: int) -> Lesson:
    if lesson := store.lessons.get(id):
        return lesson
    raise InvalidInputError(f"There is no lesson {id}. `lucy lessons` lists them.")


def _described(store: AgentStore, lesson: Lesson) -> Json:
    return _lesson(lesson, store.lessons.records()[lesson.id])


def _lesson(lesson: Lesson, record: TrackRecord) -> Json:
    return lesson.model_dump(exclude={"details", "since"}) | asdict(record)


def _episode(episode: Episode) -> Json:
    return episode.model_dump(exclude={"event_id", "stage"})
