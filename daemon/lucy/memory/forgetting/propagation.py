"""Following what is erased into the turns that could have seen it, and into what they wrote."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from lucy.memory.forgetting.cuts import Cuts, Leftover, Sentences, redact_record
from lucy.memory.forgetting.repeats import Erased, RepeatDetector, TurnTerms, Verdict, terms
from lucy.memory.forgetting.words import cut, sentence_spans
from lucy.memory.search.english import asking
from lucy.memory.search.languages import language_of
from lucy.store.sqlite.erasure import Row

_STILL_IN_VIEW = 5  # turns after one that was shown something, in which it is surely in the context
_POINTS_BACK = re.compile(
    r"\b(?:that|this|it|those|these|them|all|everything|same|too|above|earlier|before|said|told)\b",
    re.IGNORECASE,
)
_COURTESY = terms(
    "keep mind note save memory share sharing understood understand let need else glad happy hear "
    "make done anytime course absolutely certainly welcome problem worries forward future safe"
)


@dataclass(frozen=True)
class Written:
    """A sentence that a turn added to a block, a skill or a schedule."""

    turn: int  # 0 for the owner
    place: str
    text: str


class Propagation:
    def __init__(
        self, cuts: Cuts, erased: Sequence[Erased], own: Collection[int], *, doubtful: bool
    ) -> None:
        """`own` are the turns whose message is among what is erased."""
        self.redacted = Sentences()  # from records
        self.doubts: list[Leftover] = []
        self.repeating: list[Written] = []
        self._cuts = cuts
        self._repeats = RepeatDetector(erased)
        self._threshold = Verdict.DOUBTFUL if doubtful else Verdict.REPEATS
        self._shown = {turn for one in erased for turn in one.turns}
        self._since = min((one.since for one in erased if one.since is not None), default=None)
        self._writes: defaultdict[int | None, list[Written]] = defaultdict(list)
        self._turn = TurnTerms(None)
        self._lately: deque[set[str]] = deque(maxlen=_STILL_IN_VIEW)  # what people said, and stays
        self._position = 0
        self._turns_since_shown = _STILL_IN_VIEW + 1
        self._own = own

    def run(self, rows: Iterable[Row], writes: Iterable[Written]) -> None:
        for number, written in enumerate(writes):
            if written.turn:
                self._writes[written.turn].append(written)
            elif self._decide(
                written.place, None, written.text, partial(self._judge_copy, "person")
            ):
                self.repeating.append(written)
            else:
                self._repeats.keep(-number, terms(written.text))
        asked: dict[int | None, set[str]] = {}  # of turns that were put off before they answered
        for row in rows:
            if row.event_id and row.event_id != self._turn.id:
                asked[self._turn.id] = self._turn.asked
                self._begin_turn(row.event_id, asked.pop(row.event_id, set()))
                if len(asked) > 100:
                    del asked[next(iter(asked))]
            self._position = row.id
            if text := self._cuts.text(row):
                self._read(row, text)
        for turn in [*self._writes, None]:
            self._begin_turn(turn, set())

    def _begin_turn(self, id: int | None, asked: set[str]) -> None:
        for written in self._writes.pop(self._turn.id, ()):
            if self._decide(written.place, None, written.text, self._judge_write):
                self.repeating.append(written)
        self._turn = TurnTerms(id, asked, set(asked))
        self._turns_since_shown = 0 if id in self._shown else self._turns_since_shown + 1

    def _read(self, row: Row, text: str) -> None:
        if row.kind == "fact" or row.author == "lucy":
            return  # these only copy other things, and go with them
        if row.author == "agent":
            if row.kind == "note" or (row.kind == "message" and row.event_id in self._own):
                self._redact(row, self._judge_write)
            else:
                self._redact(row, partial(self._judge, is_write=row.kind == "call"))
            if self._since is not None and row.id < self._since:
                self._repeats.keep(row.id, terms(self._cuts.text(row)))
            return
        if self._repeats.touches(said := terms(text)) and row.kind != "notice":
            self._redact(row, partial(self._judge_copy, row.author))
            said = terms(self._cuts.text(row))
        if row.event_id:
            self._turn.given |= said
            self._turn.asked |= said if row.author == "person" or not self._turn.asked else set()
        if row.author == "person":
            self._repeats.keep(row.id, said)
            if row.event_id:
                self._lately.append(said)
                self._turn.has_news = self._may_have_seen() and self._is_news(text, said)

    def _is_news(self, text: str, said: set[str]) -> bool:
        """Whether a message tells something of its own, and does not point at earlier ones."""
        if self._turn.id in self._own or len(said) < 2 or self._repeats.touches(said):
            return False
        is_readable = language_of(text).english is not False
        return is_readable and not _POINTS_BACK.search(text) and asking(text) < 0.5

    def _may_have_seen(self) -> bool:
        return self._turns_since_shown <= _STILL_IN_VIEW or (
            self._since is not None
            and self._since <= self._position
            and self._repeats.touches(self._turn.asked)
        )

    def _redact(self, row: Row, judge: Callable[[str], Verdict]) -> None:
        def redact(text: str) -> str:
            wrapped = row.kind == "document"
            spans = [
                (start, stop)
                for start, stop in sentence_spans(text, wrapped=wrapped)
                if self._decide(row.kind, row.id, text[start:stop].strip(), judge)
            ]
            return cut(text, spans, wrapped=wrapped)

        self._cuts.leave(row, redact_record(row.kind, self._cuts.text(row), redact))

    def _decide(
        self, place: str, id: int | None, sentence: str, judge: Callable[[str], Verdict]
    ) -> bool:
        verdict = judge(sentence)
        if id and verdict >= self._threshold:
            self.redacted.add(sentence)
        if Verdict.UNRELATED < verdict < self._threshold:
            self.doubts.append(Leftover(place, id, sentence))
        return verdict >= self._threshold

    def _judge(self, sentence: str, *, is_write: bool) -> Verdict:
        return self._repeats.judge(sentence, self._turn, self._position, is_write=is_write)

    def _judge_write(self, sentence: str) -> Verdict:
        """A paraphrase may share no word, so a write that nothing else explains is doubtful."""
        said, turn = terms(sentence) - _COURTESY, self._turn
        explained = max(len(said & source) for source in (turn.given, *self._lately))
        unexplained = self._may_have_seen() and not turn.has_news and 2 * explained < len(said)
        return max(
            self._judge(sentence, is_write=True),
            Verdict.DOUBTFUL if unexplained else Verdict.UNRELATED,
        )

    def _judge_copy(self, author: str, sentence: str) -> Verdict:
        """What a person wrote is at most doubtful, so it is erased only on request."""
        verdict = self._repeats.judge_copy(sentence, self._position)
        return min(verdict, Verdict.DOUBTFUL) if author == "person" else verdict
