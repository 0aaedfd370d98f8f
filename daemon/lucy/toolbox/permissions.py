"""Whether a call runs, waits for the owner, or is refused. Nothing a model says changes this."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from lucy.settings.permissions import Action, Rule
from lucy.toolbox.bound_tool import BoundTool, Composite

# Tools of these origins touch only the agent's own memory, or read what it was given to read.
# A code skill can do nothing but call tools, and each of those calls is judged.
_HARMLESS = ("memory", "finding", "code")
_BY_SOURCE: dict[str, Action] = {"owner": "allow", "heartbeat": "ask"}
_NOT_FOR_INFORMANTS = (
    "core_memory_append",
    "core_memory_replace",
    "archive_lines",
    "pause_heartbeats",
)
# A rule that restricts write_file is meant to protect files, and so covers these too.
_ALSO_WRITE = ("append_file", "move_file")
# These change nothing, so a heartbeat need not ask.
_ONLY_LOOKS = (("workspace", "read_file"), ("workspace", "list_files"), ("web", "read_url"))

# Why a call is in doubt: it sends out an address that the model composed, it reaches outside after
# a web page was read, or it could lose a file. A rule can wave through all but the first.
Doubt = Literal["address", "outside", "loss"]


@dataclass(frozen=True)
class Rights:
    """Whose turn it is, and in which agent."""

    agent: str
    source: str  # where the message came from, as a rule's `source` names it
    role: Literal["owner", "guest", "informant"]  # what its sender is to this agent


def permission(
    rules: Sequence[Rule],
    tool: BoundTool,
    rights: Rights,
    to: str | None = None,
    doubt: Doubt | None = None,
) -> Action:
    """The last rule that matches decides. With `to` left out: for any addressee at all."""
    parts = tool.uses if isinstance(tool, Composite) else ()
    if any(permission(rules, part, rights) == "deny" for part in parts):
        return "deny"
    is_barred = rights.role == "informant" and tool.name in _NOT_FOR_INFORMANTS
    is_barred |= rights.role != "owner" and tool.name == "task_add"  # it may cost a great deal
    if is_barred and not is_granted(rules, tool.name, rights):
        return "deny"
    usual = "allow" if tool.origin in _HARMLESS else _BY_SOURCE.get(rights.source, "deny")
    if usual == "ask" and (tool.origin, tool.name) in _ONLY_LOOKS:
        usual = "allow"
    if usual == "allow" and doubt:
        usual = "ask"
    for rule in reversed(rules):
        # Whoever writes "ask" means to be more careful, not to let strangers ask.
        loosens = rule.action == "ask" and not rule.source and usual == "deny"
        if _covers(rule, tool.name, rights) and _reaches(rule, tool, to):
            if rule.action == "allow" and doubt == "address":
                return "ask"
            return "deny" if loosens else rule.action
    return "deny" if tool.origin == "agents" else usual


def is_granted(rules: Sequence[Rule], tool: str, rights: Rights) -> bool:
    """Only a rule that names the source lifts the limits on what it may do with a tool."""
    return any(r.source and r.action != "deny" and _covers(r, tool, rights) for r in rules)


def idle_rules(
    rules: Sequence[Rule], tools: Sequence[str], agents: Sequence[str]
) -> dict[str, str]:
    """A rule with a mistyped name would otherwise fail silently."""
    problems = {}
    for number, rule in enumerate(rules, 1):
        exact = [name for name in rule.agent if "*" not in name]  # a wildcard may be for later
        for kind, patterns, names in (("tool", rule.tool, tools), ("agent", exact, agents)):
            for pattern in patterns:
                if not any(matches(name, [pattern]) for name in names):
                    nearest = "".join(difflib.get_close_matches(pattern, names, n=1, cutoff=0))
                    advice = f"No {kind} is called {pattern}. Did you mean {nearest}?"
                    problems[f"permissions rule {number}"] = advice
    return problems


def _covers(rule: Rule, tool: str, rights: Rights) -> bool:
    from_there = not rule.source or rights.source in rule.source
    guards_it = tool in _ALSO_WRITE and rule.action != "allow" and matches("write_file", rule.tool)
    is_named = guards_it or matches(tool, rule.tool)
    return from_there and is_named and matches(rights.agent, rule.agent)


def _reaches(rule: Rule, tool: BoundTool, to: str | None) -> bool:
    """Only a rule that says to whom lets one agent message another."""
    if tool.origin != "agents":
        return not rule.to
    if not rule.to:
        return rule.action == "deny"
    return rule.action != "deny" if to is None else matches(to, rule.to)


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name.lower(), pattern.lower()) for pattern in patterns)
