"""The code skills in use, as tools: those for the current target whose own tools are there."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from lucy.learning.code.running import as_tool, by_function
from lucy.learning.code.source import FlawError, Function, function_in
from lucy.settings.schema import Settings
from lucy.store.sqlite.lessons import Lessons
from lucy.toolbox.bound_tool import BoundTool, Composite
from lucy.toolbox.sandbox import Sandbox
from lucy.toolbox.toolbox import Toolbox

Source = tuple[int | None, str]  # a lesson's id and text


class CodeSkills:
    """A source of tools. It must come after `plain` among a toolbox's sources."""

    def __init__(
        self, lessons: Lessons, plain: Toolbox, sandbox: Sandbox, settings: Settings
    ) -> None:
        self._lessons = lessons
        self._plain = plain
        self._sandbox = sandbox
        self._settings = settings
        self._made_from: object = None
        self.tools: tuple[BoundTool, ...] = ()
        self.problems: dict[str, str] = {}

    async def ready(self) -> None:
        sources, plain = self._lessons.in_use("code", "text"), self._plain.tools
        if sources and (problem := await self._sandbox.problem()):
            self.tools, self.problems, self._made_from = (), {"code skills": problem}, None
        elif (sources, plain) != self._made_from:
            self._made_from = (sources, plain)
            target = self._settings.learning.target
            self.tools, self.problems = offered(sources, plain, target, self._settings)


def offered(
    sources: Iterable[Source], plain: Sequence[BoundTool], target: str | None, settings: Settings
) -> tuple[tuple[Composite, ...], dict[str, str]]:
    """The usable skills as tools, and why others were left out. The first of a name is taken."""
    known, problems, readable = by_function(plain), {}, []
    for id, text in sources:
        try:
            readable.append((id, function_in(text)))
        except FlawError:
            problems[f"lesson {id}"] = "It is not one plain function. Edit or retire it."
    functions: dict[str, Function] = {}
    skills: dict[str, Composite] = {}
    # The target's own implementation comes before a general one.
    for id, function in sorted(readable, key=lambda pair: pair[1].target is None):
        if function.target not in (None, target) or function.name in skills:
            continue
        if function.name in known:
            problems[function.title] = "A tool has its name. Retire the code skill."
        else:
            functions[function.name] = function
            skills[function.name] = as_tool(
                function, id, settings.workspace.timeout.total_seconds()
            )
    known |= skills
    tools = []
    for name, skill in sorted(skills.items()):
        reached = _reached(name, functions)
        if missing := [one for one in reached if one not in known]:
            problems[skill.name] = f"It is not offered until there is a tool called {missing[0]}."
        else:
            tools.append(replace(skill, uses=tuple(known[one] for one in reached)))
    return tuple(tools), problems


def _reached(name: str, functions: Mapping[str, Function]) -> list[str]:
    reached = list(functions[name].calls)
    for one in reached:
        if one in functions:
            reached += [called for called in functions[one].calls if called not in reached]
    return reached
