"""The rows of an agent's SQLite file. The migrations create the tables."""

from copy import copy
from datetime import date, datetime
from functools import cache
from typing import Any

from sqlalchemy import JSON, Column
from sqlmodel import Field, SQLModel
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from lucy.media import suffix_of
from lucy.messages import Address

CONVERSATION_KINDS = ("message", "call", "result")
ARCHIVE_KINDS = ("note", "document", "fact")
DIGEST = "digest"  # a kind that is found by its dates, and is in no index
IN_USE = ("candidate", "trusted")  # the states of a lesson that is shown to the model
WEB = "a stranger on the web"  # the source of a result that quotes a page or a search
RECEIVED = "received/"  # how the source of a file that came in a message begins
PAST = "past_"  # before an archive kind: retired, and so out of the index
# A guest knows the template's record n as INHERITED + n, which is never an id of its own.
INHERITED = 1_000_000_000


class Row(SQLModel):
    """A row belongs to no ORM session, so nothing need track it, which is most of the cost."""

    def __init__(self, **values: Any) -> None:
        vars(self).update({name: copy(value) for name, value in _defaults(type(self))}, **values)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value


@cache
def _defaults(model: type[Row]) -> list[tuple[str, Any]]:
    fields = model.model_fields.items()
    return [(name, field.default) for name, field in fields if not field.is_required()]


def address_in(route: dict[str, Any] | None) -> Address | None:
    return Address(**{name: route.get(name) for name in vars(Address())}) if route else None


class InboxRow(Row, table=True):
    """An `Incoming` and its `TurnState`, which say what the columns mean."""

    __tablename__ = "event"

    id: int = Field(default=None, primary_key=True)
    key: str
    kind: str
    text: str  # emptied when the turn starts and the text becomes a record
    time: datetime
    source: str = "owner"  # the message's rights
    sender: str | None = None
    subject: str | None = None
    conversation: str = ""
    queue: str | None = None  # its channel
    route: dict[str, Any] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))
    receipt: str | None = None
    hops: int = 0
    depth: int = 0
    origin: int | None = None
    task_id: int | None = None
    files_digest: str | None = None
    zone: str | None = None
    state: str = "pending"
    attempts: int = 0
    error: str | None = None
    record_id: int | None = None
    steps: int = 0
    last_calls: str | None = None
    repeats: int = 0
    running_call: str | None = None
    failed: bool = False
    ending: bool = False
    acted: bool = False
    read_with: int | None = None
    stopped: bool = False

    @property
    def address(self) -> Address | None:
        return address_in(self.route)


class Record(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    kind: str  # one of CONVERSATION_KINDS or ARCHIVE_KINDS; or thought, notice or DIGEST
    role: str | None = None  # user or assistant, for a message
    speaker: str | None = None
    text: str
    time: datetime
    thread: str | None = None  # neighbours in a thread are the rows next in id order
    source: str | None = None  # the file or page it was imported from, or WEB
    source_id: str | None = None  # its id there, or the sender's
    fingerprint: str | None = None  # keeps an import from adding it twice
    event_id: int | None = None


class CallRow(Row, table=True):
    __tablename__ = "call"

    id: int = Field(default=None, primary_key=True)  # its record's
    event_id: int
    # running, then: done, failed, stopped or skipped; or waiting, then: allowed, denied or expired.
    # The record that an allowed call gets from the turn that runs it is marked "again".
    state: str
    result_id: int | None = None
    approval_id: int | None = None
    doubt: str | None = None  # why the owner was asked, if no rule says so


class FileRow(Row, table=True):
    __tablename__ = "file"

    id: int = Field(default=None, primary_key=True)
    event_id: int
    sent_with: int | None = None  # the agent's message, for a file that it sent
    name: str
    media_type: str
    size: int  # 0 if its bytes were never taken, or have been forgotten
    digest: str
    time: datetime
    quoted: bool = False
    # new, then: read (a document), heard (a voice note), shown and later described (a picture), or
    # kept (none of these, because of the problem); and forgotten. The agent's own are sent.
    state: str = "new"
    problem: str | None = None
    width: int = 0  # of a picture, as it is shown
    height: int = 0

    @property
    def source(self) -> str:
        """Of its records. It is no path on disk."""
        return f"{RECEIVED}{self.id}/{self.name}"

    @property
    def path(self) -> str:
        """Of its copy in the workspace. Its id has a fixed width, so no path begins another."""
        return f"{RECEIVED}{self.id:06}{suffix_of(self.name, self.media_type)}"

    @property
    def text_path(self) -> str | None:
        """Of its text, for a document that is not plain text itself."""
        is_plain = self.media_type.startswith("text/") or self.media_type.endswith("json")
        return f"{self.path}.txt" if self.state == "read" and not is_plain else None


class Blob(Row, table=True):
    file_id: int = Field(primary_key=True)
    scaled: bool = Field(primary_key=True)
    number: int = Field(primary_key=True)
    data: bytes


class Recalled(Row, table=True):
    asking_id: int = Field(primary_key=True)
    record_id: int = Field(primary_key=True)
    score: float


class KeptReasoning(TypedDict):
    model: str
    tokens: int
    fields: dict[str, Any]
    call_fields: list[dict[str, Any]]


class Entry(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    event_id: int | None = None
    record_id: int | None = None
    role: str  # user, assistant, tool
    text: str
    calls: list[dict[str, str]] = Field(default=[], sa_type=JSON)
    call_id: str | None = None
    file_id: int | None = None
    evicted: bool = False
    parked: bool = False
    reasoning_state: KeptReasoning | None = Field(
        default=None, sa_column=Column(JSON(none_as_null=True))
    )


class OutboxRow(Row, table=True):
    __tablename__ = "outgoing"

    id: int = Field(default=None, primary_key=True)
    event_id: int
    record_id: int
    in_reply_to: str | None = None
    delivered: bool = False
    notified: bool = False
    queue: str | None = None  # None is for the owner
    interim: bool = False
    held: bool = False  # until quiet hours end
    # The owner's address in a chat, if it was sent on to that, or came back from it.
    route: dict[str, Any] | None = Field(default=None, sa_column=Column(JSON(none_as_null=True)))
    approval_id: int | None = None


class Block(Row, table=True):
    name: str = Field(primary_key=True)
    position: int
    text: str
    shown: str
    token_limit: int | None = None  # None follows the size of the window
    read_only: bool = False


class UnsavedEdit(Row, table=True):
    __tablename__ = "unsaved_edit"

    block: str = Field(primary_key=True)
    text: str
    base: str  # the block's text when the edit began


class Change(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    action: str  # edit or remove a block; add, update, retire or restore a record
    block: str | None = None
    text: str | None = None
    record_id: int | None = None
    replaced_id: int | None = None
    time: datetime
    author: str  # owner, agent, or lucy for the daemon's own work
    reason: str
    event_id: int | None = None


class Fact(Row, table=True):
    id: int = Field(default=None, primary_key=True)  # its record's
    subject: str
    attribute: str
    value: str
    message_id: int  # its own id, if the owner wrote it
    until: datetime | None = None
    replaced_by: int | None = None
    ends: datetime | None = None  # an event is past from then on, and stays searchable
    question_id: int | None = None  # the question that gave the value

    def is_over(self, now: datetime) -> bool:
        return self.ends is not None and self.ends <= now


class Restatement(Row, table=True):
    message_id: int = Field(primary_key=True)
    fact_id: int = Field(primary_key=True)


class Unread(Row, table=True):
    id: int = Field(primary_key=True)


class Digest(Row, table=True):
    id: int = Field(default=None, primary_key=True)  # its record's
    span: str  # day, week or month
    first: date
    since: datetime  # it was made from what was said from then until `until`
    until: datetime
    tries: int = 0  # that a model has left, to write it in place of the quotations


class Undigested(Row, table=True):
    span: str = Field(primary_key=True)
    first: date = Field(primary_key=True)


class Schedule(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    text: str
    due: datetime
    every: float | None = None
    cron: str | None = None
    rule: str | None = None  # JSON
    until: datetime | None = None  # its last run
    zone: str
    author: str
    event_id: int | None = None
    source: str = "owner"
    conversation: str = ""
    reckoned: datetime | None = None  # `due` is its first run after this

    @property
    def repeats(self) -> bool:
        return bool(self.every or self.cron or self.rule)


class Task(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    text: str
    check: str | None = None  # a shell command, which passes once it is done
    time: datetime
    event_id: int | None = None  # the turn that set it, whose rights and conversation it has
    source: str = "owner"
    conversation: str = ""
    parent_id: int | None = None  # if it is side work
    fresh: bool = False  # its turns see none of the conversation, and leave nothing in it
    state: str = "open"  # or blocked, done, failed, cancelled
    notes: str = ""
    noted_in: int | None = None  # the turn that last wrote them
    news: str = ""  # for its next turn
    report: str = ""  # for its conversation
    owes_report: bool = False
    waits_for: str | None = None  # time, cap, folder, side work; blocked: answer, approval, resume
    due: datetime | None = None
    folder: str | None = None  # that it watches
    files: dict[str, str] = Field(default={}, sa_type=JSON)  # a snapshot of that folder
    arrived: list[str] = Field(default=[], sa_type=JSON)  # the files of its latest news
    allowed: list[str] = Field(default=[], sa_type=JSON)  # approved for the rest of it
    steps: int = 0
    tokens: int = 0
    results: dict[str, str] = Field(default={}, sa_type=JSON)  # digests, by those of their calls
    progressed: bool = False  # in the running turn
    stalls: int = 0  # turns in a row without progress

    @property
    def has_ended(self) -> bool:
        return self.state not in ("open", "blocked")


class Approval(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    event_id: int
    tool: str
    arguments: str
    expires: datetime
    answer_id: int | None = None


class Handover(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    conversation: str
    event_id: int  # the turn that last raised it
    reason_id: int | None = None  # a record
    time: datetime
    state: str = "waiting"  # for the owner; or answered, closed
    told: bool = False  # its notice is in main's outbox


class SkillVersion(Row, table=True):
    __tablename__ = "skill_version"

    name: str = Field(primary_key=True)
    number: int = Field(default=None, primary_key=True, ge=1, lt=2**31)
    description: str
    body: str
    files: dict[str, str] = Field(default={}, sa_type=JSON)
    time: datetime
    author: str
    reason: str
    event_id: int | None = None


class SkillPin(Row, table=True):
    __tablename__ = "skill_pin"

    name: str = Field(primary_key=True)


class Tombstone(Row, table=True):
    digest: str = Field(primary_key=True)
    salt: str


class Step(TypedDict):
    tool: str
    arguments: dict[str, Any]
    result: str
    failed: bool


class Episode(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    event_id: int | None = None
    time: datetime
    source: str  # an event's, or practice
    task: str
    steps: list[Step] = Field(default=[], sa_type=JSON)
    answer: str = ""
    shown: list[int] = Field(default=[], sa_type=JSON)
    verdict: str | None = None  # success, failure
    judge: str | None = None  # checker, owner, model
    note: str = ""  # what the owner or the checker said
    stage: str = "running"  # running, ended, studied

    def with_steps(self, steps: list[Step]) -> "Episode":
        """A copy, not to be stored."""
        columns: dict[str, Any] = {**self.model_dump(), "steps": steps}
        return Episode(**columns)


class Lesson(Row, table=True):
    id: int = Field(default=None, primary_key=True)
    kind: str  # example, insight, reflection, guideline, workflow, code, rule
    title: str  # of a workflow or code, the name that the model knows it by
    applies: str = ""
    text: str
    cue: str = ""  # what a new task is matched against
    details: dict[str, Any] = Field(default={}, sa_type=JSON)  # particular to its kind
    state: str = "candidate"  # proposed, candidate, trusted, retired
    reason: str = ""  # for the state; it never quotes anything
    pinned: bool = False
    edited: bool = False  # by the owner
    since: int = 0
    time: datetime = Field(default=None)

    @property
    def tools(self) -> list[str]:
        """Those that an example calls, in order."""
        return [step["tool"] for step in self.details.get("steps", ())]

    @property
    def routine(self) -> list[str]:
        """The tools that its job takes, with those inside a code skill spelled out."""
        return list(self.details.get("routine", ()))

    @property
    def task(self) -> str:
        """That it was learned from."""
        return str(self.details.get("task", self.cue))


class Link(Row, table=True):
    lesson_id: int = Field(primary_key=True)
    role: str = Field(primary_key=True)  # evidence, trial
    episode_id: int = Field(primary_key=True)


class State(Row, table=True):
    id: int = Field(default=1, primary_key=True)
    summary: str = ""
    warned: bool = False
    last_woken: datetime | None = None
    idle_beats: int = 0
    paused_until: datetime | None = None
    scrubbing: bool = False
    erasures: int = 0
    reflected: int = 0
    digested: int = 0  # the last record whose day is known to be owed a digest
    model: str | None = None
    guest: str | None = None  # whose agent it is, as their queue spells it
    template: str | None = None  # the agent whose persona and archive it reads
    read_web: bool = False  # ever
