"""Many patches become one: a batch at a time, level by level."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial

from lucy.learning.asking import Asker
from lucy.learning.evolve.edits import Edit, Patch
from lucy.learning.practice.job import Job
from lucy.model.tokens import count

LARGEST_BATCH = 32
MOST_EDITS, MOST_EDITS_SMALL = 12, 4  # a small model's reply is short

Edits = tuple[Edit, ...]


async def merge(job: Job, asker: Asker, skill: str, patches: Iterable[Sequence[Edit]]) -> Edits:
    """What is too long to merge, or is merged unreadably, is simply put together."""
    for level in itertools.count(1):
        distinct = [*dict.fromkeys(tuple(patch) for patch in patches if patch)]
        batches = _batches(asker, distinct)
        if len(batches) == len(distinct):
            break
        works = [
            partial(job.once, f"merge {level}.{at}", Edits, partial(_merge, asker, skill, batch))
            for at, batch in enumerate(batches)
        ]
        patches = await job.each(f"Merging patches, level {level}", works)
    return _together(distinct)


def _batches(asker: Asker, patches: Sequence[Edits]) -> list[list[Edits]]:
    batches: list[list[Edits]] = []
    room = 0
    for patch in patches:
        size = count(asker.prompts("learning/evolve/patch", edits=patch)) + 4
        if size > room or len(batches[-1]) == LARGEST_BATCH:
            batches.append([])
            room = asker.limit * 2 // 5
        batches[-1].append(patch)
        room -= size
    return batches


async def _merge(asker: Asker, skill: str, batch: list[Edits]) -> Edits:
    if len(batch) == 1:
        return batch[0]
    most = MOST_EDITS_SMALL if asker.budget.small else MOST_EDITS
    merged = await asker.ask("evolve/merge", Patch, skill=skill, patches=batch, most=most)
    return tuple(merged.edits) if merged and merged.edits else _together(batch)


def _together(patches: Iterable[Edits]) -> Edits:
    return tuple(dict.fromkeys(edit for patch in patches for edit in patch))
