"""Fact extraction and replacement with the configured model, on model-written cases.

python -m tests.benchmarks.facts
"""

import time

from tests.benchmarks import harness

# What is said; values that should then be current; values that should be history.
CASES = {
    "replace": [
        (["My name is Anna.", "My name is Beatrix."], ["beatrix"], ["anna"]),
        (["I live in Leeds.", "I've just moved to Cardiff."], ["cardiff"], ["leeds"]),
        (["I work as a nurse.", "I have a new job: I'm a paramedic."], ["paramedic"], ["nurse"]),
        (["My favourite colour is teal.", "My favourite colour is ochre."], ["ochre"], ["teal"]),
        (["I drive a Fiat.", "I drive a Skoda now."], ["skoda"], ["fiat"]),
        (["I am 41 years old.", "I turned 42 today."], ["42"], ["41"]),
    ],
    "end": [
        (["I play squash.", "I no longer play squash."], [], ["squash"]),
        (["I own a canoe.", "I sold my canoe."], [], ["canoe"]),
    ],
    "keep both": [
        (["I'm allergic to peanuts.", "I'm allergic to latex."], ["peanut", "latex"], []),
        (["I speak Danish.", "I also speak Korean."], ["danish", "korean"], []),
        (["I have a cat called Miso.", "I have a dog called Rex."], ["miso", "rex"], []),
        (["My sister lives in Porto.", "My brother lives in Graz."], ["porto", "graz"], []),
    ],
    "no fact": [
        (["Do you know where my passport is?"], [], []),
        (["If I lived in Tokyo I would eat ramen daily."], [], []),
        (["Thanks, I think that's all for now."], [], []),
    ],
}


def facts_after(client, said, number):
    """The statements go in as an import, which spares the model replying to each."""
    known = {fact["id"] for fact in listed(client)}
    for at, text in enumerate(said):
        item = {"fingerprint": f"{number}.{at}", "text": text, "speaker": "user", "role": "user"}
        client.call("import", items=[item], facts=True)
    while client.status()["agent"]["unread"]:
        time.sleep(0.3)
    return [fact for fact in listed(client) if fact["id"] not in known]


def listed(client):
    return client.call("memory.list", kinds=["fact"], past=True)["items"]


def holds(facts, value, current):
    return any(value in f["text"].lower() and f["current"] == current for f in facts)


def main():
    settings = {"LUCY_HEARTBEAT__EVERY": "off", "LUCY_BACKGROUND__IDLE_AFTER": "100ms"}
    stated = extracted = number = 0
    lines = []
    with harness.scratch_home() as home, harness.serving(home, **settings) as client:
        for kind, cases in CASES.items():
            right = 0
            for said, current, history in cases:
                facts = facts_after(client, said, number := number + 1)
                stated += len(current + history)
                extracted += sum(
                    holds(facts, v, True) or holds(facts, v, False) for v in current + history
                )
                right += (
                    all(holds(facts, value, True) for value in current)
                    and all(holds(facts, v, False) and not holds(facts, v, True) for v in history)
                    and bool(facts) == bool(current + history)
                )
                print(said, [(fact["text"], fact["current"]) for fact in facts], flush=True)
            lines.append(f"{kind}: {right} of {len(cases)}")
        model = client.status()["model"]["name"]
    print(f"{model}: extracted {extracted} of {stated}; " + "; ".join(lines))


if __name__ == "__main__":
    main()
