"""Other arguments to try for a call that failed, taken from its error and from earlier results."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from lucy.agent.guided.errors import options_in
from lucy.agent.values import as_text, holds, is_plain, without
from lucy.model.messages import Json
from lucy.store.rows import Step

MOST_VALUES = 12
# What looks like an id, or stands as the value of a field.
_VALUE = re.compile(
    r'": ?"([^"]{1,60})"|(?<=\w)=([^\s,;]*\w)|((?=[\w@.:/+#-]*[\d@])\w(?:[\w@.:/+#-]*\w)?)'
    r"|\b([A-Z][A-Z_-]+[A-Z])\b"
)


def mended(failed: Step, task: str, worked: Sequence[Step]) -> Iterator[Json]:
    """One argument is changed at a time. Those that the error blames are the only suspects."""
    arguments, error = failed["arguments"], failed["result"]
    results = "\n".join(step["result"] for step in worked)
    plain = {name: value for name, value in arguments.items() if is_plain(value)}
    suspects = [name for name, value in plain.items() if holds(error, value)]
    suspects = suspects or sorted(
        (name for name, value in plain.items() if holds(task, value) or not holds(results, value)),
        key=lambda name: (not holds(error, name.split("_")[0]), holds(task, plain[name])),
    )
    found = (value for step in reversed(worked) for value in _values(step))
    values = [*dict.fromkeys([*options_in(error), *found])][:MOST_VALUES]
    for name in suspects:
        for value in (*values, *_shortened(plain[name])):
            with suppress(ValueError):  # it is not a number
                yield arguments | {name: type(plain[name])(value)}


def refusal_of(failed: Step) -> str:
    """The error without the values that it quotes, so that it tells one objection from another."""
    return without(failed["result"], failed["arguments"].values())


def need_of(failed: Step) -> str:
    """Words for what the call lacked, to match against the tools that might give it."""
    blamed = (name for name, value in failed["arguments"].items() if holds(failed["result"], value))
    return " ".join([*blamed, refusal_of(failed).removeprefix("Error:")]).replace("_", " ")


def labels_a_value(result: str, parameter: str) -> bool:
    """As "Room 12" and "room_id=A12" do for the parameter room."""
    word = re.escape(parameter.split("_")[0])
    return bool(re.search(rf"(?i)\b{word}(?:[_ ]?[a-z]{{2,6}})?\W{{0,4}}[\w-]*\d", result))


def _shortened(value: object) -> list[str]:
    """The model may have taken a word too many, joined words up, or kept a plural."""
    if not isinstance(value, str) or not 0 < len(words := value.replace("_", " ").split()) < 6:
        return []
    forms = (" ".join(some) for some in (words, words[1:], words[:-1]) if some)
    return [*forms, value.removesuffix("s")]


def _values(step: Step) -> list[str]:
    """Those that the call was not given itself."""
    given = " ".join(map(as_text, step["arguments"].values()))
    found = ("".join(groups) for groups in _VALUE.findall(step["result"][:2000]))
    return [value for value in found if not holds(given, value)]
