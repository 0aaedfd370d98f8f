"""What a tool author needs. The built-in memory tools use nothing else."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Literal, NewType, Protocol, overload

# A parameter of this type names a core memory block. A guided model can only pick a real one.
BlockName = NewType("BlockName", str)


class ToolError(Exception):
    """Raise this to tell the model what went wrong. The call's memory edits are dropped."""


@dataclass(frozen=True, kw_only=True)
class Memory:
    """One remembered item: a message, a note, a passage of a document, a fact or a digest."""

    id: int
    kind: str
    text: str
    speaker: str | None
    time: datetime
    source: str | None = None
    outdated: bool = False  # a search hit that states a fact which has since changed
    remarks: str = ""  # on a search hit: the question that it answers, and what has changed


@dataclass(frozen=True, kw_only=True)
class WakeUp:
    """A schedule. `repeats` says in words how it repeats; `when` adds the next time and zone."""

    id: int
    text: str
    due: datetime
    repeats: str | None
    when: str = ""


class ToolContext(Protocol):
    """The calling agent. A tool gets one by annotating a parameter with this type.

    Writes take effect together with the tool's result, in one commit, or not at all.
    """

    @property
    def page_tokens(self) -> int:
        """The largest result that the model is shown whole."""

    @property
    def workspace(self) -> Path:
        """The agent's own folder."""

    @property
    def folders(self) -> tuple[Path, ...]:
        """The owner's folders that this turn may use as well."""

    async def run(self, command: str) -> str:
        """Run a shell command in the sandbox, in the workspace. Its output, and how it ended."""

    def pages(self, text: str, tokens: int, /) -> list[str]:
        """Cut text into pieces of at most `tokens` tokens."""

    def read_block(self, name: str) -> str:
        """The text of a core memory block."""

    def write_block(self, name: str, text: str) -> None:
        """Replace the text of a core memory block."""

    def archive(self, text: str) -> None:
        """Add a note to the archive."""

    async def search(
        self,
        query: str | None,
        *,
        within: Literal["conversation", "archive"],
        since: datetime | None = None,
        until: datetime | None = None,
        limit: int = 10,
        good_only: bool = False,
    ) -> list[Memory]:
        """The best matches first. Without a query: oldest first from `since`, else newest first.

        good_only: leave out what is not about the query, which may be everything.
        """

    def facts(self, subject: str) -> list[Memory]:
        """Every fact about a person, a thing or an attribute, such as "user", "Ana" or "book"."""

    def memory(self, id: int) -> Memory | None:
        """Any stored item, whole."""

    def message(self, role: Literal["user", "assistant"], position: int) -> Memory | None:
        """A message from before this turn: 1 is the role's first, -1 its latest."""

    def say(self, text: str) -> None:
        """Send the user a message."""

    def pause_heartbeats(self, duration: timedelta) -> None:
        """Mute the timer. Messages still wake the agent."""

    def schedule(self, when: str, text: str, zone: str | None = None) -> WakeUp:
        """Have the agent woken with the text. `when` is as for `lucy schedule add`."""

    def schedules(self) -> list[WakeUp]:
        """Soonest first."""

    def cancel_schedule(self, id: int) -> None:
        """Cancel a wake-up."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    function: Callable[..., Any]
    repeatable: bool
    timeout: float
    ends_turn: bool

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)


@overload
def tool(function: Callable[..., Any], /) -> Tool: ...
@overload
def tool(
    *, repeatable: bool = ..., timeout: float = ..., ends_turn: bool = ...
) -> Callable[[Callable[..., Any]], Tool]: ...
def tool(
    function: Callable[..., Any] | None = None,
    /,
    *,
    repeatable: bool = False,
    timeout: float = 60,
    ends_turn: bool = False,
) -> Tool | Callable[[Callable[..., Any]], Tool]:
    """Make a typed, documented function, sync or async, into a tool.

    repeatable: running it twice does no harm, so it may be run again after a crash.
    timeout: seconds before the model is told that it did not finish.
    ends_turn: the turn ends with it, unless the model passes `request_heartbeat`.
    """

    def make(function: Callable[..., Any]) -> Tool:
        return Tool(function=function, repeatable=repeatable, timeout=timeout, ends_turn=ends_turn)

    return make(function) if function else make
