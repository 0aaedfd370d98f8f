"""What a turn's failed calls ask for. By itself, a small model reads an error out and stops."""

import re
from collections.abc import Sequence

from lucy.agent.context.exchanges import Exchange
from lucy.model.messages import ToolSpec
from lucy.store.rows import Step
from lucy.toolbox.toolbox import without_thought

NOT_RUN = "Not run"  # how a notice begins that stands in for a result
MOST_ERRORS = 2  # that are acted on in one turn
_SAYS_HOW = re.compile(r"\b(?:again|first|must|should|like|instead|expected|required|missing)\b")
_OPTIONS = re.compile(
    r"(?:[(:\[]|\b(?:are|of|be|use)) ?((?:['\"]?[\w-]+['\"]?(?:,? or |, | ?\| ?))+['\"]?[\w-]+)"
)


def says_how(error: str) -> bool:
    return bool(_SAYS_HOW.search(error) or options_in(error))


def options_in(error: str) -> list[str]:
    """The values that it lists, as in "unknown size (S, M, L)"."""
    listed = _OPTIONS.search(error.removeprefix("Error:")[:1000])
    return [word for word in re.findall(r"[\w-]+", listed[1]) if word != "or"] if listed else []


def unresolved(steps: Sequence[Exchange]) -> dict[str, str]:
    """Each tool whose latest call failed, with the error."""
    latest = dict(_results(steps))
    return {name: result for name, result in latest.items() if result.startswith("Error")}


def instructions(steps: Sequence[Exchange]) -> str:
    """The results that may name a tool to call: errors, and the text of skills."""
    results = _results(steps)
    return "\n".join(t for name, t in results if name == "skill_view" or t.startswith("Error"))


def remedies(steps: Sequence[Exchange], tools: Sequence[ToolSpec]) -> list[ToolSpec]:
    """If an error says what to do: the tools that it names, and then the one that failed."""
    results = _results(steps)
    if sum(result.startswith("Error") for _, result in results) > MOST_ERRORS:
        return []
    for failed, error in unresolved(steps).items():
        if says_how(error):
            untried = set(re.findall(r"\w+", error)) - {name for name, _ in results}
            named = [tool for tool in tools if tool.name in untried]
            return named or [tool for tool in tools if tool.name == failed]
    return []


def calls_made(steps: Sequence[Exchange]) -> list[Step]:
    """Those that ran. A thought is no argument, and may repeat the whole request."""
    results = ((call, step.results.get(call.id)) for step in steps for call in step.calls)
    return [
        Step(
            tool=call.name,
            arguments=without_thought(call),
            result=result.text,
            failed=result.text.startswith("Error"),
        )
        for call, result in results
        if result and not result.text.startswith(NOT_RUN)
    ]


def _results(steps: Sequence[Exchange]) -> list[tuple[str, str]]:
    return [(call["tool"], call["result"]) for call in calls_made(steps)]
