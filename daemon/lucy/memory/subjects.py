"""Listing every fact about a subject, which a ranking cannot promise."""

from lucy.memory.vocabulary import vocabulary, words
from lucy.store.rows import Fact
from lucy.store.sqlite.facts import Facts


def facts_about(facts: Facts, subject: str) -> list[Fact]:
    """Those with that subject, then those that mention it, such as the "book" facts."""
    name, _ = vocabulary().topic(subject, "", "user", "")
    wanted, current = _stems(name), facts.all_current()
    # Ana may be known as "sister", and the sister as "ana".
    names = {name}
    for fact in current:
        if fact.attribute == "name" and name in (fact.subject, fact.value.casefold()):
            names |= {fact.subject, fact.value.casefold()}
    own = {fact.id: fact for fact in current if fact.subject in names}
    if name == "user" or not wanted:
        return list(own.values())
    attribute = vocabulary().attribute(name)
    mentions = (
        fact
        for fact in current
        if fact.attribute == attribute
        or wanted <= _stems(f"{fact.subject} {fact.attribute} {fact.value}")
    )
    return list((own | {fact.id: fact for fact in mentions}).values())


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words(text)} - {""}
