"""Whether a message corrects the agent, told from its words alone.

It is a logistic regression, fitted to config/corrections/, with config/intents/ as ordinary talk.
It needs no embedder, and so works while one is missing or slow. `likeness_to_rules` is a second
opinion from the message's meaning, for where no capable model gives one.
"""

import os
import re
import zlib
from contextlib import suppress
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import platformdirs

from lucy.agent.classifier import Examples, Floats, scores_of
from lucy.agent.rules import wording
from lucy.home import shipped
from lucy.model.embeddings import Embedder
from lucy.store.sqlite.folding import as_words

# A rule from now on, a complaint about one answer, the withdrawal of a rule, and all else.
KINDS = RULE, ONCE, UNDO, OTHER = "rule", "once", "undo", "other"
_SLOTS = 1 << 15
_ROUNDS, _RATE, _DECAY = 150, 0.3, 0.6
_CORRECTING, _ORDINARY = 1.5, 0.3  # the weights of examples; config/intents/ has many


def guess(text: str, weights: Floats) -> dict[str, float]:
    """The chance of each kind."""
    odds = np.exp(weights[_slots(text)].sum(axis=0, dtype=float))
    return dict(zip(KINDS, (odds / odds.sum()).tolist(), strict=True))


async def likeness_to_rules(embedder: Embedder, text: str) -> float | None:
    """From about 0 to about 1, or None if there is no telling."""
    (scores,) = await scores_of(embedder, _rules_and_others, [text])
    return scores.get(RULE)


def _rules_and_others() -> Examples:
    return [(RULE if kind == RULE else OTHER, text) for kind, text, _ in examples()]


@cache
def fitted() -> Floats:
    """Fitting takes a second or two, so the result is kept on disk."""
    sources = [*_files("corrections"), *_files("intents"), Path(__file__), Path(wording.__file__)]
    digest = zlib.crc32(b"".join(file.read_bytes() for file in sources))
    path = platformdirs.user_cache_path("lucy") / f"corrections-{digest:08x}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path), np.float32)
    weights, partial = fit(examples()), path.with_suffix(f".{os.getpid()}.npy")
    with suppress(OSError):  # then the next start fits it again
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(partial, weights)
        partial.replace(path)
    return weights


def examples() -> list[tuple[str, str, float]]:
    """Each is a kind, a message and a weight."""
    found = []
    for file in (*_files("corrections"), *_files("intents")):
        for line in file.read_text("utf-8").splitlines() if file.suffix == ".txt" else ():
            if file.stem in KINDS:
                found.append((file.stem, line, 1.0 if file.stem == OTHER else _CORRECTING))
            elif not (file.stem == "save_fact" and _may_be_a_rule(line)):
                objects = file.stem == "correct_fact" and "complaint" in wording.cues(line, "signs")
                found.append((ONCE if objects else OTHER, line, _ORDINARY))
    return found


def _may_be_a_rule(line: str) -> bool:
    signs = wording.cues(line, "signs")
    return bool(signs & {"speech", "future"} or "address" in wording.cues(line, "matters"))


def fit(examples: list[tuple[str, str, float]]) -> Floats:
    """By AdaGrad, over all the examples at once."""
    each = [_slots(text) for _, text, _ in examples]
    sizes = np.array([len(slots) for slots in each])
    used, slots = np.unique(np.concatenate(each), return_inverse=True)
    rows, starts = np.repeat(np.arange(len(each)), sizes), np.cumsum(sizes) - sizes
    wanted = np.array([[kind == one for kind, _, _ in examples] for one in KINDS])
    importance = np.array([weight for _, _, weight in examples])
    weights, moved = np.zeros((len(KINDS), len(used))), np.ones((len(KINDS), len(used)))
    for _ in range(_ROUNDS):
        odds = np.exp([np.add.reduceat(own[slots], starts) for own in weights])
        errors = (odds / odds.sum(axis=0) - wanted) * importance
        slope = np.array([np.bincount(slots, own[rows]) for own in errors]) + _DECAY * weights
        moved += slope**2
        weights -= _RATE * slope / np.sqrt(moved)
    table = np.zeros((_SLOTS, len(KINDS)), np.float32)
    table[used] = weights.T
    return table


def _slots(text: str) -> list[int]:
    """Cues count in pairs too, which carries what was learned over to other words and languages."""
    plain = as_words(wording.unquoted(text)).replace("'", "")
    words = re.findall(r"\w+|\?", re.sub(r"\d+", "0", plain))
    signs = sorted(wording.cues(text, "signs"))
    signs += ["matter"] * bool(wording.cues(text, "matters")) + ["?"] * ("?" in words)
    orders = sorted(wording.orders(text))
    signs += [f"!{order}" for order in orders] + ["!"] * bool(orders)
    features = {
        "",
        *words,
        *(" ".join(pair) for pair in pairwise(["^", *words, "$"])),
        *(f"{word[:4]}-" for word in words if len(word) > 4),
        *(f"<{sign}>{copy}" for sign in signs for copy in "123"),  # to outweigh a word
        *(f"<{one} {other}>" for one, other in combinations(signs, 2)),
        f"<only {signs}>",
    }
    return sorted({zlib.crc32(one.encode(errors="replace")) % _SLOTS for one in features})


def _files(folder: str) -> list[Path]:
    return sorted(shipped("config", folder).glob("*.t*"))
