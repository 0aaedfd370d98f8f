"""A reply as the owner's rules want it."""

import re
from collections.abc import Callable, Sequence

from lucy.agent.rules.style import measures, moments
from lucy.agent.rules.style.forms import WITHOUT, forms_in
from lucy.agent.rules.style.wishes import only_matters_of, wishes_in
from lucy.memory.search.languages import language_of
from lucy.store.sqlite.folding import fold

Show = Callable[[str], None]  # takes the next piece of a reply; an empty one voids those before

_LONGEST_READ = 4000  # characters of a message
_VERBATIM = re.compile(r'(```.*?(?:```|$)|`[^`\n]*`|"[^"\n]*"|“[^”\n]*”|\w+://\S+)', re.DOTALL)
_EMOJI = re.compile(r" ?[\U0001f000-\U0001faff\u2600-\u27bf\u2b50][\ufe0f\u200d]*")
_NEXT_SENTENCE = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!\bMrs\.)\s+(?=[A-Z])")
# The message sets the reply's length itself, or wants a text that is not Lucy's own talk.
_ORDERS_A_TEXT = re.compile(
    r"(?i)\b(?:write|draft|compose|translate|list|recipe|steps?|poem|story|joke|riddle|quiz"
    r"|ask me|questions?|detail\w*|long\w*(?<!how long)|depth|more|sentences|paragraphs?|words)\b"
)


class Style:
    def __init__(self, rules: Sequence[str], message: str) -> None:
        """A rule gives way to a message that names another form, as "How many feet in a mile?"."""
        self._message, wishes = message[:_LONGEST_READ], wishes_in(rules)
        self._wishes = {
            m: form for m, form in wishes.items() if forms_in(fold(self._message), m) <= {form}
        }
        self._rules, self._given_up = rules, wishes.keys() - self._wishes.keys()

    def unsaid(self, *, may_help: bool) -> list[str]:
        """The rules that the model is better not shown, of those that are carried out here.

        It would put such a rule above the message, recite it in small talk, and give a tool's
        figure the wanted unit's name. Yet it `may_help` with a unit that is not converted here.
        """
        is_english = language_of(self._message).english is not False
        matters = self._given_up | (self._wishes.keys() if is_english and not may_help else set())
        covered = {*self._wishes, *self._given_up}
        return [
            rule
            for rule in (self._rules if matters else ())
            if (own := only_matters_of(rule)) and own <= covered and own & matters
        ]

    def of_reply(self, text: str) -> str:
        """Quotations, code and links stay as they are."""
        if not self._wishes or language_of(text).english is False:  # 1.000 may be a thousand
            return text
        parts = _VERBATIM.split(text)
        parts[::2] = map(self._reworded, parts[::2])
        return "".join(parts).strip() or text

    def of_talk(self, text: str) -> str:
        """Talk may also be cut, unless it is a list or is in paragraphs."""
        text, most = self.of_reply(text), int(self._wishes.get("sentences", 0))
        is_unasking = self._wishes.get("questions") == WITHOUT
        if not (most or is_unasking) or "\n" in text or _ORDERS_A_TEXT.search(self._message):
            return text
        sentences = _NEXT_SENTENCE.split(text)[: most or None]
        while is_unasking and sentences[1:] and sentences[-1].endswith("?"):
            sentences.pop()
        return " ".join(sentences)

    def of_time(self, words: str) -> str:
        """For the daemon's own words on when something is due."""
        words = self._with_dates(words)
        return moments.on_12_hours(words) if self._wishes.get("clock") == "12" else words

    def stream(self, show: Show, styled: Callable[[str], str]) -> Show:
        """Holds each sentence back until it has ended, so that no other form is ever shown."""
        written = shown = ""

        def take(piece: str) -> None:
            nonlocal written, shown
            written = written + piece if piece else ""
            ends = [found.start() for found in _NEXT_SENTENCE.finditer(written)]
            ready = styled(written[: max(ends, default=0)])
            if not (piece and ready.startswith(shown)):
                show(shown := "")
            if ready != shown:
                show(ready.removeprefix(shown))
                shown = ready

        return take if self._wishes else show

    def _reworded(self, text: str) -> str:
        for matter, form in self._wishes.items():
            if matter in measures.MATTERS:
                text = measures.converted(text, matter, form, self._message)
            elif matter == "clock":
                text = moments.on_clock(text, form)
            elif (matter, form) == ("emoji", WITHOUT):
                text = _EMOJI.sub("", text)
            elif (matter, form) == ("exclamations", WITHOUT):
                text = re.sub(r"(?<=[^\W\d])!+(?=\s|$)", ".", text)
        return self._with_dates(text)

    def _with_dates(self, text: str) -> str:
        order, mark = (self._wishes.get(matter, "") for matter in ("dates", "date_mark"))
        return moments.with_dates_as(text, order, mark) if order else text
