"""Whether a call runs, waits for the owner, or is refused. Nothing a model says changes this."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from lucy.settings.permissions import Action, Rule
from lucy.toolbox.usable import Usable

# Tools of these origins touch only the agent's own memory, or read what it was given to read.
_HARMLESS = ("memory", "finding")
_BY_SOURCE: dict[str, Action] = {"owner": "allow", "heartbeat": "ask"}


def permission(
    rules: Sequence[Rule], tool: Usable, agent: str, source: str, to: str | None = None
) -> Action:
    """The last rule that matches decides. With `to` left out: for any addressee at all."""
    for rule in reversed(rules):
        if _covers(rule, tool, agent, source) and _reaches(rule, tool, to):
            return rule.action
    if tool.origin == "agents":
        return "deny"
    return "allow" if tool.origin in _HARMLESS else _BY_SOURCE.get(source, "deny")


def _covers(rule: Rule, tool: Usable, agent: str, source: str) -> bool:
    from_there = not rule.source or source in rule.source
    return from_there and matches(tool.name, rule.tool) and matches(agent, rule.agent)


def _reaches(rule: Rule, tool: Usable, to: str | None) -> bool:
    """Only a rule that says to whom lets one agent message another."""
    if tool.origin != "agents":
        return not rule.to
    if not rule.to:
        return rule.action == "deny"
    return rule.action != "deny" if to is None else matches(to, rule.to)


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
