"""An edit starts a new version, which is not offered until it is replayed or approved."""

from lucy.errors import InvalidInputError
from lucy.learning.code.running import as_tool, by_function
from lucy.learning.code.source import FlawError, function_in, lint
from lucy.memory.agent_memory import AgentMemory
from lucy.prompts import Prompts
from lucy.store.rows import Lesson
from lucy.toolbox.toolbox import Toolbox

UNVERIFIED = "it was edited, and has not been replayed or approved since"


async def edit_code(
    memory: AgentMemory, toolbox: Toolbox, prompts: Prompts, lesson: Lesson, text: str
) -> None:
    """Text that fails the lint raises InvalidInputError, and changes nothing."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if text == lesson.text:
        return
    await toolbox.refresh()
    try:
        function = function_in(text)
        specs = {name: one.spec for name, one in by_function(toolbox.tools).items()}
        specs[function.name] = as_tool(function).spec
        # A suite's tools, and another target's skills, are not in the toolbox.
        known = [one.details for one in memory.store.lessons.all(["code"])]
        elsewhere = {name for details in known for name in details.get("calls", ())}
        elsewhere |= {(details.get("interface") or "").partition("(")[0] for details in known}
        flaws = list(lint(function, specs, elsewhere))
        interface = lesson.details.get("interface")
        if function.title != lesson.title or interface not in (None, function.interface):
            flaws.append(FlawError("renamed", interface or lesson.title))
    except FlawError as flaw:
        flaws = [flaw]
    if flaws:
        reasons = " ".join(dict.fromkeys(flaw.explain(prompts) for flaw in flaws))
        raise InvalidInputError(f"{lesson.title} was not changed. {reasons}")
    version = lesson.details.get("version", 1) + 1
    lesson.details = lesson.details | function.details | {"version": version}
    lesson.text, lesson.applies, lesson.edited = text, function.description, True
    memory.lessons.move(lesson, "retired" if lesson.state == "retired" else "proposed", UNVERIFIED)
