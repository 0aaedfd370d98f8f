"""What past tasks taught that bears on this one, within its own slice of the budget."""

import json
from dataclasses import dataclass, field

from lucy.agent.deps import AgentDeps
from lucy.memory.search.query import clean, read_query
from lucy.model.messages import Message, ToolCall
from lucy.model.tokens import clip, count
from lucy.store.rows import Lesson


@dataclass
class Advice:
    lines: list[str] = field(default_factory=list)
    example: list[Message] = field(default_factory=list)  # acted out, for a guided model
    lessons: list[int] = field(default_factory=list)


async def advise(deps: AgentDeps, task: str) -> Advice:
    budget, advice = deps.budget, Advice()
    room = budget.advice
    for note in deps.experience.notes:
        text = clip(note, budget.advice // (len(deps.experience.notes) + 1))
        advice.lines.append(deps.prompts("learning/note", text=text))
        room -= count(advice.lines[-1]) + 1
    for lesson in await deps.experience.closest(read_query(clean(task), deps.memory.clock(), ())):
        acted = budget.small and lesson.kind == "example" and not lesson.edited
        messages = _acted_out(deps, lesson) if acted else []
        line = "" if acted else deps.prompts("learning/lesson", guided=budget.small, lesson=lesson)
        if (cost := count(line) + 1 + sum(map(budget.dialect.cost, messages))) <= room:
            room -= cost
            advice.example += messages
            advice.lines += filter(None, [line])
            advice.lessons.append(lesson.id)
    return advice


def _acted_out(deps: AgentDeps, example: Lesson) -> list[Message]:
    """A small model copies earlier turns far better than it follows a description of them."""
    messages = [Message("user", deps.prompts("guided/example", task=example.cue))]
    for step in example.details["steps"]:
        call = ToolCall("", step["tool"], json.dumps(step["arguments"]))
        messages += [Message("assistant", "", (call,)), Message("tool", step["result"])]
    return [*messages, Message("assistant", example.details["answer"])]
