"""Which calls are in doubt: those that could lose a file of the owner's, and those that a web page
could have talked the model into, as a way to send memory out.

A page's words live on in the summary, in notes and in recall, so an agent that has read one is
never again trusted to compose an address. An address that somebody else wrote carries nothing out.
"""

import re
from collections.abc import Iterable, Iterator

from lucy.agent.deps import AgentDeps
from lucy.messages import TurnState
from lucy.model.messages import Json
from lucy.toolbox.bound_tool import BoundTool
from lucy.toolbox.functions import THOUGHT
from lucy.toolbox.permissions import Doubt, matches
from lucy.toolbox.web.addresses import addresses_in, host_of, identity, stands_in
from lucy_tools import files

# A reminder or a task comes back as an event with the owner's rights, whose addresses are trusted.
# Another agent may have read no page, and so be free to open any address.
_PASSES_ON = ("schedule", "task_add", "message_agent")
_OUTSIDE = ("plug-in", "mcp")
_NAMES_AN_ADDRESS = re.compile(r"(?i)(?:ur[li]|link|href|host|domain)s?$")
_BANG = re.compile(r"(?:^|\s)!")  # with which a query picks the site that SearXNG sends it to


def doubt_about(deps: AgentDeps, turn: TurnState, tool: BoundTool, arguments: Json) -> Doubt | None:
    def any_composed(addresses: Iterable[str]) -> bool:
        return any(_is_composed(deps, turn, one) for one in {*addresses})

    if tool.origin in ("memory", "finding") and tool.name not in _PASSES_ON:
        return None
    if tool.origin == "workspace" and _may_lose_a_file(deps, turn, tool.name, arguments):
        return "loss"
    has_read = deps.store.state().read_web
    if tool.name == "read_url" and tool.origin == "web":
        is_watched = has_read or turn.message.rights == "heartbeat"
        url = str(arguments.get("url", ""))
        return "address" if is_watched and host_of(url) and any_composed([url]) else None
    if not has_read:
        return None
    if tool.origin == "web":  # words go only to the provider, but it may visit an address
        query = str(arguments.get("query"))
        named = addresses_in(re.sub(r"\b[a-z]+:(?=[\w-]+\.)", " ", query), bare=True)  # site:
        return "address" if _BANG.search(query) or any_composed(named) else None
    if tool.name in _PASSES_ON:
        return "address" if any_composed(_addresses(arguments)) else None
    if tool.name == "run_command":  # it can build an address in any way
        return "outside" if deps.sandbox.may_have_network else None
    if tool.origin in _OUTSIDE:
        acts_on_it = not tool.repeatable and deps.store.web.is_in_view(turn.id)
        if acts_on_it or any_composed(_addresses(arguments)):
            return "outside"
    return None


def _may_lose_a_file(deps: AgentDeps, turn: TurnState, tool: str, arguments: Json) -> bool:
    """Whether it replaces text in a granted folder, or takes a file to where it can be deleted."""
    if not (granted := deps.folders(turn.message.rights)):
        return False
    root, path = files.root_of(deps.workspace, granted, str(arguments.get("path")))
    if root not in granted:
        return False
    if tool == "move_file":
        return files.root_of(deps.workspace, granted, str(arguments.get("to")))[0] not in granted
    return tool in ("write_file", "edit_file") and files.exists(root, path)


def _is_composed(deps: AgentDeps, turn: TurnState, address: str) -> bool:
    message, host = turn.message, host_of(address)
    if not host:
        return True
    if matches(host, deps.settings.web.trusted):
        return False
    is_owners_event = message.rights == "owner" and message.kind != "message"
    task = deps.tasks.of(turn)  # its events also hold news, which the owner did not write
    written = addresses_in(task.text if task else message.text) if is_owners_event else ()
    if identity(address) in map(identity, written):
        return False
    sources = {"owner", message.rights} - {"agent"}
    needle = "" if "xn--" in host else host
    return not any(stands_in(address, one) for one in deps.store.web.not_by_model(needle, sources))


def _addresses(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from () if key == THOUGHT and not name else _addresses(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _addresses(inner, name)
    elif isinstance(value, str):
        yield from addresses_in(value, bare=bool(_NAMES_AN_ADDRESS.search(name)))
