"""The lessons that are shown beside a task."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from lucy.agent.context.budget import TokenBudget
from lucy.agent.guided.examples.results import only_repeats, report
from lucy.memory.experience import Experience, Tools
from lucy.memory.search.query import Query
from lucy.model.messages import Message, ToolCall
from lucy.model.tokens import clip, count, within
from lucy.prompts import Prompts
from lucy.store.rows import Lesson

# In the order in which they get room. A small model would not open a workflow's skill by itself.
RECALLED = ("example", "insight", "reflection")
RECALLED_SMALL = ("example", "workflow", "insight", "reflection")
WITH_STEPS = ("example", "workflow")


@dataclass
class ShownLessons:
    lessons: list[Lesson] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    example: list[Message] = field(default_factory=list)  # acted out, for a small model

    @property
    def acted(self) -> Lesson | None:
        return self.lessons[0] if self.example else None

    @property
    def has_steps(self) -> bool:
        return any(lesson.kind in WITH_STEPS for lesson in self.lessons)


async def lessons_for(
    query: Query,
    experience: Experience,
    budget: TokenBudget,
    tools: Tools,
    applies: Callable[[Lesson], bool] = lambda _: True,
    of_skills: Sequence[Lesson] = (),
) -> ShownLessons:
    """Those that fit their slice of the budget. A small model is shown an example alone."""
    shown, notes = ShownLessons(), experience.notes
    for note in notes:
        text = clip(note, budget.lessons // (len(notes) + 1))
        shown.lines.append(budget.prompts("learning/note", text=text))
    rules = await experience.other_rules(query, budget.rules)
    shown.lines += within(
        budget.lessons // 2, (budget.prompts("rules/beside", rule=one) for one in rules)
    )
    room = budget.lessons - sum(count(line) + 1 for line in shown.lines)
    for kind in RECALLED_SMALL if budget.small else RECALLED:
        for lesson in await experience.closest(kind, query, tools, of_skills):
            if kind in WITH_STEPS and not applies(lesson):
                continue
            if budget.small and kind == "example" and not lesson.edited:
                messages = _acted_out(budget.prompts, lesson)
                if sum(map(budget.dialect.cost, messages)) <= budget.example:
                    return ShownLessons([lesson], shown.lines, messages)
                continue
            line = budget.prompts("learning/lesson", guided=budget.small, lesson=lesson)
            if count(line) < room:
                room -= count(line) + 1
                shown.lessons.append(lesson)
                shown.lines.append(line)
    return shown


def _acted_out(prompts: Prompts, example: Lesson) -> list[Message]:
    """A small model copies earlier turns far better than it follows a description of them."""
    messages = [Message("user", prompts("guided/example", task=example.task))]
    for step in example.details["steps"]:
        call = ToolCall("", step["tool"], json.dumps(step["arguments"]))
        result = prompts("guided/example_result", result=step["result"])
        messages += [Message("assistant", "", (call,)), Message("user", result)]
    answer = example.details["answer"]
    if only_repeats(example):  # else it would answer in JSON too
        answer = report(prompts, example.details["steps"][-1]["result"]) or answer
    return [*messages, Message("assistant", answer)]
