"""What a small model is shown beside a message: steps to follow, or else the one best tool."""

from collections.abc import Sequence
from dataclasses import replace

from lucy.agent.context.exchanges import exchanges
from lucy.agent.context.shown_lessons import ShownLessons, lessons_for
from lucy.agent.context.tool_listing import (
    LIKELY,
    OWNERS,
    POSSIBLE,
    ToolListing,
    likeness_of,
)
from lucy.agent.deps import AgentDeps
from lucy.agent.guided.examples.ruled_out import rules_out
from lucy.agent.guided.examples.wording import goes_beyond_asking, looks_up, may_order
from lucy.agent.guided.intents import likely_intents
from lucy.memory.experience import Tools
from lucy.memory.search.query import Query
from lucy.memory.skills import Skill
from lucy.memory.skills.examples import read_examples
from lucy.store.rows import Lesson
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.toolbox import unwrapped
from lucy.toolbox.web.addresses import links_in

MOST_LIKELY = 2
MOST_SKILLS = 5  # whose examples are compared with a message
POINTED_OUT = 0.5  # how alike a description must be
FAINTLY = 0.2  # likewise, for small talk to be offered tools
ASKED_OF = 0.4  # likewise, for a question to be taken to an example's lookup


async def hints_for(
    deps: AgentDeps,
    message: str,
    query: Query,
    listing: ToolListing,
    tools: Tools,
    *,
    is_begun: bool,
) -> tuple[ShownLessons, ToolListing, str]:
    """A small model follows steps whether or not they apply, and overlooks a list."""
    likeness = await likeness_of(deps.catalogue, query, listing.optional_tools)
    likely = [tool.name for tool, like in likeness if like >= LIKELY][:MOST_LIKELY]
    skills = await likeness_of(deps.catalogue, query, listing.skills)
    of_skills = [example for skill, _ in skills[:MOST_SKILLS] for example in examples_in(skill)]
    intents = []
    if of_skills or deps.experience.has_lessons():
        intents = await likely_intents(deps.memory.index.embedder, message, guest=deps.is_guests)
    withheld = {tool.name for tool in listing.optional_tools if tool.origin == "code"}
    if withheld and not is_begun and may_order(message, "", intents):  # each changes something
        withheld = _going_too_far(deps, message)

    def applies(lesson: Lesson) -> bool:
        asked = (tool.name for tool, like in likeness[:1] if like >= ASKED_OF)
        is_lookup = any(looks_up(message, name, lesson.tools) for name in asked)
        return is_lookup or may_order(message, lesson.task, intents)

    shown = await lessons_for(
        query,
        deps.experience,
        deps.budget,
        Tools(tools.all - withheld, next(iter(likely), None)),
        applies,
        of_skills,
    )
    skill = _likely_skill(deps, shown, skills)
    if not shown.has_steps:  # the owner may have shown that such a question is an order
        withheld |= {t.name for t in listing.optional_tools if goes_beyond_asking(message, t.spec)}
    best = [t for t, like in likeness if like >= POINTED_OUT and t.name not in withheld][:1]
    # Steps say which tool comes first, and a pointer might say otherwise.
    pointed = [] if shown.has_steps else [tool.spec for tool in best]
    text = deps.prompts("guided/hints", tools=pointed, skills=[skill] if skill else [])
    hinted = listing.unlisted_in(_named(deps, query, shown, best))
    if best and best[0].origin in OWNERS:  # its arguments may have to come from other tools
        others = (t for t, like in likeness if like >= POSSIBLE and t.origin in OWNERS)
        hinted += [tool.spec for tool in others if tool in listing.unlisted_tools]
    listing = replace(
        listing,
        likely_skill=skill,
        likely_tools=likely,
        is_like_a_tool=any(t.origin in OWNERS and like >= FAINTLY for t, like in likeness),
        withheld=withheld,
    )
    return shown, listing.hinting(hinted, deps.budget), text


def examples_in(skill: Skill) -> list[Lesson]:
    """As lessons that are not stored."""
    return [
        Lesson(
            kind="example",
            title=one.task,
            text="",
            cue=one.cue or one.task,
            details=one.model_dump() | {"skill": skill.name},
        )
        for one in read_examples(skill.folder)[0]
    ]


def _going_too_far(deps: AgentDeps, message: str) -> set[str]:
    """The code skills with a step that is ruled out. One cannot stop part of the way."""
    rules, found = deps.experience.all_rules(), set()
    for skill in deps.experience.lessons.all(["code"]):
        task = skill.details.get("replay", {}).get("request", "")
        if rules_out(message, task, skill.details.get("calls", ()), rules):
            found.add(skill.title)
    return found


def _likely_skill(
    deps: AgentDeps, shown: ShownLessons, likeness: Sequence[tuple[Skill, float]]
) -> str | None:
    if shown.acted and (name := shown.acted.details.get("skill")):
        return str(name)
    lessons = deps.experience.lessons
    cues = dict(lessons.in_use("workflow", "cue"))  # an old one has none, and is only a skill
    workflows = {name for id, name in lessons.in_use("workflow", "title") if cues[id]}
    alike = (skill.name for skill, like in likeness if like >= POINTED_OUT)
    return next((name for name in alike if name not in workflows), None)  # those are lessons


def _named(deps: AgentDeps, query: Query, shown: ShownLessons, best: list[BoundTool]) -> str:
    """A text that names the tools which the model may need."""
    latest = exchanges(deps.store.window.entries()[-8:])  # a follow-up may resemble no description
    used = (unwrapped(call).name for exchange in latest for call in exchange.calls)
    taught = (name for lesson in shown.lessons for name in (lesson.text, *lesson.tools))
    named = [*taught, *(tool.name for tool in best), *used]
    return "\n".join([*named, *(["read_url"] if links_in(query.text) else [])])
