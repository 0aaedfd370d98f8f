"""How each tool call fared, for the owner to see. A turn's calls end in order."""

from collections.abc import Collection

from sqlmodel import col, select, update

from lucy.store.rows import CallRow, InboxRow, Record
from lucy.store.sqlite.statements import among, param
from lucy.store.sqlite.table import Table

_OF_TURN = col(CallRow.event_id) == param("turn")
_RUNNING = select(CallRow).where(_OF_TURN, CallRow.state == "running").order_by(col(CallRow.id))
_RESUME = update(CallRow).where(_OF_TURN, col(CallRow.state) == "allowed").values(state="running")
_ASKING = select(CallRow).where(CallRow.approval_id == param("approval")).order_by(col(CallRow.id))
_ANSWERED_IN = select(CallRow.event_id).where(
    Record.event_id == param("turn"), CallRow.id == Record.id, CallRow.event_id != Record.event_id
)
_REFUSALS = select(InboxRow.id, InboxRow.record_id).where(
    among(CallRow.id, param("calls")), InboxRow.id == CallRow.event_id, InboxRow.kind == "denied"
)


class Calls(Table[CallRow]):
    row = CallRow

    def begin(self, record_id: int, turn: int, *, runs: bool) -> None:
        """A call that was allowed is made again by a later turn, and keeps its first row."""
        is_allowed = self._db.write(_RESUME, turn=turn).rowcount
        state = "again" if is_allowed else "running" if runs else "skipped"
        self._db.put(CallRow(id=record_id, event_id=turn, state=state))

    def end(self, turn: int, state: str, **details: object) -> None:
        """Of the turn's first call that is running, and of those that share its approval."""
        if first := self._db.first(_RUNNING, turn=turn):
            for row in self.asking(first.approval_id) if first.approval_id else [first]:
                self._db.update(CallRow, row.id, state=state, **details)

    def answer(self, approval: int, answer: str, turn: int) -> None:
        for row in self.asking(approval):
            self._db.update(CallRow, row.id, state=answer, event_id=turn)

    def answered_in(self, turn: int) -> list[int]:
        """The later turns that began with the owner's answer to a call of this one."""
        return self._db.all(_ANSWERED_IN, turn=turn)

    def refusals(self, calls: Collection[int]) -> dict[int, int | None]:
        """The turns that tell the model of their refusal, and so quote them. Each has its notice,
        once it has begun."""
        return dict(self._db.all(_REFUSALS, calls=calls))

    def asking(self, approval: int) -> list[CallRow]:
        return self._db.all(_ASKING, approval=approval)
