"""The owner's say in learning: feedback on episodes, and the standing of lessons."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import asdict
from typing import Annotated, Literal

from pydantic import Field

from lucy.agent.deps import AgentDeps
from lucy.agent.episodes import LONGEST, answer_of, episode_of
from lucy.errors import InvalidInputError
from lucy.learning import code, trust
from lucy.learning.distil import guidelines
from lucy.learning.training import samples
from lucy.learning.verdicts import give_feedback
from lucy.memory.skills import Draft
from lucy.model.messages import Json
from lucy.model.tokens import count
from lucy.service.methods.table import Call, Id, method
from lucy.settings.schema import LessonKind
from lucy.store.rows import IN_USE, Episode, Lesson
from lucy.store.sqlite.lessons import TrackRecord

_MOST_SHOWN = 10  # of a lesson's evidence, and of its trials
_PAGE = 50  # episodes

State = Literal["proposed", "candidate", "trusted", "retired"]


@method("feedback")
async def feedback(
    call: Call,
    verdict: Literal["good", "bad"],
    note: Annotated[str, Field(max_length=LONGEST)] = "",
    episode: Id | None = None,
) -> Json:
    async with call.agent() as agent:
        turn = agent.deps.store.transcript.last_answered()  # now: another may end during the wait
    async with _changing(call) as deps:
        judged = _numbered(deps, episode) if episode else _of_turn(deps, turn)
        outcome = "success" if verdict == "good" else "failure"
        retired = give_feedback(deps, judged, outcome, note.strip())
        learning = deps.settings.background.learning
        return {"episode": _episode(judged), "retired": retired, "learning": learning}


@method("lessons.list")
async def list_lessons(
    call: Call,
    kinds: tuple[LessonKind, ...] = (),
    states: tuple[State, ...] = (),
    limit: Annotated[int, Field(ge=1, le=10_000)] = 100,
) -> Json:
    async with call.agent() as agent:
        lessons = agent.deps.store.lessons
        found, records = lessons.all(kinds, states)[::-1], lessons.records()
    return {
        "lessons": [_lesson(one, records[one.id]) for one in found[:limit]],
        "total": len(found),
    }


@method("lessons.show")
async def show(call: Call, id: Id) -> Json:
    async with call.agent() as agent:
        store, shown = agent.deps.store, _described(agent.deps, _get(agent.deps, id))
        for key, role in (("evidence", "evidence"), ("trials", "trial")):
            ids = store.lessons.episodes(id, role)
            latest = store.episodes.among(ids[-_MOST_SHOWN:])
            shown[key] = {"total": len(ids), "episodes": [_episode(one) for one in latest]}
    return shown


@method("lessons.edit")
async def edit(
    call: Call, id: Id, text: Annotated[str, Field(max_length=20_000, pattern=r"\S")]
) -> Json:
    async with _changing(call) as deps:
        lesson = _get(deps, id)
        if lesson.kind == "code":
            return _described(deps, await code.edited(deps, lesson, text))
        if lesson.kind == "workflow":
            Draft(lesson.title, lesson.applies, text).checked()
        elif (
            lesson.kind == "guideline"
            and count(text := " ".join(text.split())) > guidelines.LONGEST
        ):
            raise InvalidInputError(
                f"A guideline has at most {guidelines.LONGEST} tokens, not {count(text)}. "
                "Shorten it, or put it in core memory."
            )
        lesson.text, lesson.edited = text.strip(), True
        trust.move(deps, lesson, lesson.state, lesson.reason)
        return _described(deps, lesson)


@method("lessons.approve")
async def approve(call: Call, id: Id) -> Json:
    async with _changing(call) as deps:
        if (lesson := _get(deps, id)).state not in IN_USE:
            standing = deps.store.lessons.in_use("guideline", "text")
            if lesson.kind == "guideline" and len(standing) >= guidelines.MOST:
                raise InvalidInputError(
                    f"{len(standing)} guidelines are in use, which is the most. Retire one first."
                )
            trust.move(deps, lesson, "candidate", "the owner approved it")
        return _described(deps, lesson)


@method("lessons.retire")
async def retire(call: Call, id: Id) -> Json:
    async with _changing(call) as deps:
        lesson = _get(deps, id)
        lesson.pinned = False
        trust.move(deps, lesson, "retired", "the owner retired it")
        return _described(deps, lesson)


@method("lessons.pin")
async def pin(call: Call, id: Id) -> Json:
    async with _changing(call) as deps:
        if (lesson := _get(deps, id)).state not in IN_USE:
            raise InvalidInputError(f"Lesson {id} is {lesson.state}. Approve it first.")
        lesson.pinned = True
        return _described(deps, deps.store.lessons.save(lesson))


@method("lessons.unpin")
async def unpin(call: Call, id: Id) -> Json:
    async with _changing(call) as deps:
        lesson = _get(deps, id)
        lesson.pinned = False
        return _described(deps, deps.store.lessons.save(lesson))


@method("episodes.export")
async def export(call: Call, after: Id | None = None, all: bool = False) -> Json:
    async with call.agent() as agent:
        page = agent.deps.store.episodes.after(after or 0, _PAGE)
    last = page[-1].id if len(page) == _PAGE else None
    return {"samples": samples(page, labelled=all), "next": last}


@asynccontextmanager
async def _changing(call: Call) -> AsyncIterator[AgentDeps]:
    """Study in flight would write over the change. It starts again afterwards."""
    async with call.agent() as agent:
        try:
            async with agent.paused():
                yield agent.deps
                agent.deps.memory.skills.sync()
        finally:
            call.daemon.pool.wake(agent.name)


def _of_turn(deps: AgentDeps, turn: int | None) -> Episode:
    """Talk alone left no episode, so it gets one now."""
    event = deps.store.inbox.get(turn) if turn else None
    if not event or not (episode := episode_of(deps, event)).task:
        raise InvalidInputError(f"{deps.name} has given you no answer to judge yet.")
    episode.answer = answer_of(deps, event)
    return episode


def _numbered(deps: AgentDeps, id: int) -> Episode:
    if not (episode := deps.store.episodes.get(id)):
        raise InvalidInputError(f"There is no episode {id}. `lucy lessons show` lists some.")
    if episode.stage == "running":
        raise InvalidInputError(f"Episode {id} has not ended. `lucy inbox` shows why.")
    return episode


def _get(deps: AgentDeps, id: int) -> Lesson:
    if lesson := deps.store.lessons.get(id):
        return lesson
    raise InvalidInputError(f"There is no lesson {id}. `lucy lessons` lists them.")


def _described(deps: AgentDeps, lesson: Lesson) -> Json:
    return _lesson(lesson, deps.store.lessons.records()[lesson.id])


def _lesson(lesson: Lesson, record: TrackRecord) -> Json:
    return lesson.model_dump(exclude={"details", "since"}) | asdict(record)


def _episode(episode: Episode) -> Json:
    return episode.model_dump(exclude={"event_id", "stage"})
