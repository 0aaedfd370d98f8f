"""What an argument can be, given where the example's came from."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from lucy.agent.guided.examples import results, wording
from lucy.agent.guided.examples.lookalikes import brought, is_an_id, lookalikes
from lucy.agent.guided.examples.origins import sources_of
from lucy.agent.values import as_text, holds
from lucy.store.rows import Lesson, Step

MOST = 60
_MOMENT = re.compile(r"\d\d?:\d\d|\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class Options:
    values: list[object] = field(default_factory=list)  # with none, it can be anything
    may_be_missing: bool = False  # the results may not hold what the message wants
    unlike: list[str] = field(default_factory=list)  # the items, if the message describes none


def options_for(
    example: Lesson, at: int, name: str, message: str, done: Mapping[int, Step]
) -> Options:
    """For a parameter of the step `at`. `done` has this turn's call for each earlier step."""
    steps = example.details["steps"]
    value = steps[at]["arguments"][name]
    own = brought(message, name, as_text(value)) if re.search(r"[\d@.]", as_text(value)) else []
    for earlier, call in done.items():
        for key, same in steps[earlier]["arguments"].items():
            is_meant = key == name or (isinstance(value, str) and len(value) > 2)
            if same == value and is_meant and key in call["arguments"]:
                repeated = call["arguments"][key]
                return Options([repeated] if all(holds(one, repeated) for one in own) else [])
    if not (sources := [one for one in sources_of(example, at, value) if one in done]):
        return Options()
    source, text = steps[sources[0]], as_text(value)
    if not is_an_id(text, name, source["result"]):
        return Options()
    # Of two lookups with one tool, the model may have made either first.
    calls = [call for call in done.values() if call["tool"] == source["tool"]]
    given = [as_text(one).lower() for call in calls for one in call["arguments"].values()]
    now = "\n".join(call["result"] for call in calls)
    ids = [id for id in lookalikes(text, name, source["result"], now) if id.lower() not in given]
    if not 0 < len(ids) <= MOST:
        return Options(may_be_missing=not ids)
    # A list that was asked for by someone's id may be headed by their name, which picks no item.
    whose = _names_in([*done.values(), *steps[: sources[0]]]) if given else []
    asked = [*given, *source["arguments"].values(), *whose]
    aside = " ".join(map(as_text, [name, *example.tools, *asked]))
    before = results.items_of(source["result"], lookalikes(text, name, *[source["result"]] * 2))
    items, chosen = results.items_of(now, ids), before.get(text, "")
    told_by = results.shared_words(example.task, chosen, aside)
    is_described = told_by and results.most_like(example.task, before, aside) == [text]
    if items and len(calls) == 1 and wording.only_describes(message):
        ids = results.most_like(message, items, aside) if is_described else ids
        ids = [id for id in ids if not results.is_worse(items[id], chosen)] or ids
    is_matched = any(results.shared_words(message, items.get(id, ""), aside) for id in ids)
    is_by_kind = is_described and items and not wording.compares(message)
    if own := [one for one in own if one.lower() not in given]:
        ids = [id for id in ids if holds(message, id)] or [*ids, *own]
    elif is_by_kind and results.are_other_kinds(message, [items[id] for id in ids], aside):
        return Options(may_be_missing=True, unlike=[*items.values()])
    elif not is_matched and (is_described or _MOMENT.fullmatch(text)):
        listed = [items[id] for id in ids if id in items]
        is_echo = len(listed) == 1 and any(holds(listed[0], one) for one in given)
        is_by_words = is_described and not is_echo and results.tell_apart(told_by, listed)
        is_unlike = is_by_words and not wording.compares(message)
        return Options(
            [*map(type(value), ids)], may_be_missing=True, unlike=listed if is_unlike else []
        )
    return Options([*map(type(value), ids)])


def _names_in(calls: Iterable[Step]) -> list[str]:
    values = (as_text(value) for call in calls for value in call["arguments"].values())
    return [value for value in values if value.istitle()]
