"""Making room: the oldest messages leave the context and are folded into the running summary.

Whatever leaves stays in recall. Eviction needs no model, so a failed summary blocks nothing: its
entries wait, and are folded in later.
"""

import tomllib
from collections.abc import Iterator, Sequence

from lucy.agent.background import complete_whole
from lucy.agent.context.assemble import Context
from lucy.agent.context.budget import TokenBudget
from lucy.agent.context.exchanges import Exchange, exchanges
from lucy.agent.files.pictures import describe_pictures
from lucy.agent.files.showing import in_brief
from lucy.agent.guided.intents import only_asking
from lucy.agent.people import USER
from lucy.events import Activity, Publish
from lucy.logs import log
from lucy.memory.agent_memory import AgentMemory
from lucy.memory.search.dating import with_dates
from lucy.memory.search.english import asking
from lucy.model.failures import ModelError, RefusedError
from lucy.model.messages import Message, Request
from lucy.model.router import ModelRouter
from lucy.model.tokens import both_ends, clip, count
from lucy.store.rows import Entry

WARN_AT = 0.7
COMPACT_WHEN_IDLE_AT = 0.8
_BACKLOG_AT_ONCE = 2000
_MOST_SKIPPED = 4


def oldest_half(context: Context, running: int | None = None) -> list[Entry]:
    """At least half of the movable tokens, and the rest of any finished turn that is touched."""
    owed = max(context.overflow, sum(cost for _, cost in context.movable) / 2)
    leaving: list[Entry] = []
    for exchange, cost in context.movable:
        first = exchange.first
        if owed <= 0 and (first.role == "user" or first.event_id == running):
            break
        leaving += exchange.entries
        owed -= cost
    return leaving


class Compactor:
    def __init__(
        self, memory: AgentMemory, model: ModelRouter, budget: TokenBudget, publish: Publish
    ) -> None:
        self._memory = memory
        self._store = memory.store
        self._model = model
        self._budget = budget
        self._publish = publish

    def evict(self, entries: Sequence[Entry]) -> None:
        with self._store.transaction():
            self._store.window.evict([entry.id for entry in entries])
            self._store.set_state(warned=False)
            self._memory.core.refresh_head()  # the results that showed an edit may be among them
        log.info("context.evicted", entries=len(entries))
        self._publish(Activity("evicted", len(entries)))

    async def summarise(self, leaving: Sequence[Entry] = ()) -> bool:
        """Fold in what was evicted, then `leaving`, a piece at a time. False if the model failed.

        Each piece leaves only as its summary arrives, so an interruption spoils no cached prefix.
        """
        prompts, window = self._budget.prompts, self._store.window
        described = await describe_pictures(self._memory, self._model, prompts, leaving)
        leaving = [(one.file_id and window.get(one.id)) or one for one in leaving]  # as described
        backlog = window.entries(evicted=True, limit=_BACKLOG_AT_ONCE)
        waiting = exchanges([*backlog, *leaving])
        if self._budget.small:
            waiting = await self._telling(waiting)
        paired = {entry.id for exchange in waiting for entry in exchange.entries}
        # Results without a call, and whatever else has nothing to add.
        orphans = [entry.id for entry in (*backlog, *leaving) if entry.id not in paired]
        most, skipped = len(waiting), 0
        while waiting:
            request, taken = self._next_piece(waiting[:most])
            try:
                summary = await self._summary_for(request)
            except RefusedError:
                most = taken // 2 or len(waiting)
                if taken > 1:  # look for the exchange that the provider objects to
                    continue
                if (skipped := skipped + 1) > _MOST_SKIPPED:  # it may be the old summary, then
                    return False
                log.warning("summary.skipped", reason="The provider refused an exchange.")
                self._store.window.park_entries([entry.id for entry in waiting.pop(0).entries])
                continue
            except ModelError as error:
                log.warning("summary.failed", reason=error.summary)
                return False
            folded = [entry.id for exchange in waiting[:taken] for entry in exchange.entries]
            with self._store.transaction():
                self._store.set_state(summary=clip(summary, self._budget.summary), warned=False)
                self._store.window.remove(folded)
                self._memory.core.refresh_head()
            log.info("context.summarised", entries=len(folded))
            self._publish(Activity("summarised", len(folded)))
            del waiting[:taken]
        self._store.window.remove(orphans)
        return described

    async def _telling(self, waiting: list[Exchange]) -> list[Exchange]:
        """Only what the user told. A small model reads slowly, and would list every question."""
        said = {one.first.id: one.first.text for one in waiting if self._is_users(one.first)}
        questions = await only_asking(self._memory.index.embedder, list(said.values()))
        told = {id for id, text in said.items() if text not in questions and asking(text) < 1}
        return [one for one in waiting if one.first.id in told]

    def _is_users(self, entry: Entry) -> bool:
        record = self._store.records.get(entry.record_id or 0)
        is_said = entry.role == "user" and not entry.file_id
        return is_said and (not record or record.speaker in (None, USER))

    async def _summary_for(self, request: Request) -> str:
        output = await complete_whole(self._model, self._budget, request, self._budget.summary)
        if output.cut_off and self._model.profile.slow:
            # Each try takes it minutes, and would end the same way. The messages stay in recall.
            log.warning("summary.skipped", reason="The summary was cut off twice.")
            return self._store.state().summary
        if output.cut_off:
            raise ModelError("The summary was cut off twice.")
        if not output.text.strip():
            raise ModelError("The model returned nothing.")
        return output.text.strip()

    def _next_piece(self, waiting: Sequence[Exchange]) -> tuple[Request, int]:
        whole = room = (
            self._budget.request_limit(self._model.main)
            - self._model.main.cost(self._request([]))
            - 8
        )
        lines: list[str] = []
        for whole_line in self._dated(waiting):
            line = both_ends(whole_line, whole // 2)
            room -= count(line) + 2
            if lines and room < 0:
                break
            lines.append(line)
        return self._request(lines), len(lines)

    def _dated(self, waiting: Sequence[Exchange]) -> Iterator[str]:
        """Each day opens with its date. A small model cannot count from one, so Lucy does."""
        prompts, day = self._budget.prompts, None
        for exchange in waiting:
            record = self._store.records.get(exchange.first.record_id)
            time = record.time.astimezone() if record else None
            if self._budget.small:
                text = with_dates(exchange.first.text, time) if time else exchange.first.text
                yield prompts("guided/summary_line", entries=[Entry(role="user", text=text)])
                continue
            line = prompts(
                "summary_line", entries=[in_brief(one, prompts) for one in exchange.entries]
            )
            if time and time.date() != day:
                day, line = time.date(), f"{prompts('notices/gap', time=time)}\n{line}"
            yield line

    def _request(self, lines: Sequence[str]) -> Request:
        budget, prompts = self._budget, self._budget.prompts
        size = min(budget.summary, self._model.profile.reply_tokens)
        given = {
            "summary": clip(self._store.state().summary, budget.summary),
            "transcript": "\n".join(filter(None, lines)),
        }
        if not budget.small:
            messages = [Message("user", prompts("summary_input", **given))]
            instructions = prompts("summary", words=size // 2)
            return Request(instructions=instructions, messages=messages, purpose="summary")
        lesson = tomllib.loads(prompts("guided/summary"))
        messages = [
            Message("user", lesson["said"]),
            Message("assistant", lesson["summary"]),
            Message("user", prompts("guided/summary_input", **given)),
        ]
        return Request(
            instructions=lesson["instructions"],
            messages=messages,
            max_tokens=size,
            purpose="summary",
        )
