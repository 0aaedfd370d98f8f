"""Having a large model write a digest where quoting left much out.

It does so only on a day when someone has spoken, so that an idle day costs no call.
"""

from dataclasses import replace

from lucy.agent.background import complete_whole
from lucy.agent.deps import AgentDeps
from lucy.learning.tidying.digests import RECENT, SIZES, blank, days_in, messages_of, store_digest
from lucy.logs import log
from lucy.memory.digests.lines import most_telling, size
from lucy.memory.digests.periods import SPANS, Stretch, day_of, start_of
from lucy.model.failures import ContextOverflowError, ModelError, OutageError, RejectedError
from lucy.model.messages import Message, Request
from lucy.model.tokens import both_ends, count, within
from lucy.store.rows import Digest

LONGEST_SAID, LONGEST_REPLY = 300, 80  # tokens of one message
MOST_PIECES = 6


async def write_digests(deps: AgentDeps) -> None:
    background, store, now = deps.settings.background, deps.store, deps.memory.clock()
    if not (background.tidy and background.facts) or deps.budget.small or deps.is_guests:
        return
    waiting = [digest for digest, _ in store.digests.unwritten() if now - digest.until < RECENT]
    if not waiting or not _has_heard_today(deps):
        return
    for quoted in sorted(waiting, key=lambda one: (SPANS.index(one.span), one.first)):
        stretch = Stretch(quoted.span, quoted.first)
        days = [] if stretch.span == "day" else days_in(store, stretch)
        digest = blank(stretch, days)
        lines = [line for _, record in days for line in record.text.split("\n")]
        _set_tries(deps, quoted, quoted.tries - 1)  # first, as an interrupted try is paid for too
        try:
            text = await _written(deps, stretch, lines if days else _transcript(deps, digest))
        except OutageError:
            _set_tries(deps, quoted, quoted.tries + 1)
            raise
        except (RejectedError, ContextOverflowError) as error:
            log.warning("digest.rejected", reason=error.summary)
            text = ""
        await store.database.writable()
        with store.transaction():
            _set_tries(deps, quoted, 0)
            if text:
                store_digest(deps, digest, text, f"the model summed up the {stretch.span}")


def _has_heard_today(deps: AgentDeps) -> bool:
    now = deps.memory.clock()
    return bool(deps.store.digests.said(start_of(day_of(now)), now, deps.people, 50))


def _set_tries(deps: AgentDeps, digest: Digest, tries: int) -> None:
    digest.tries = tries
    deps.store.digests.save(digest)


def _transcript(deps: AgentDeps, digest: Digest) -> list[str]:
    messages = messages_of(deps, digest, replies=True) if digest.span == "day" else []
    return [
        f"{day_of(one.time)} {one.speaker or 'user'}: {' '.join(both_ends(one.text, most).split())}"
        for one in messages
        for most in [LONGEST_REPLY if one.role == "assistant" else LONGEST_SAID]
    ]


async def _written(deps: AgentDeps, stretch: Stretch, lines: list[str]) -> str:
    """Each piece is read with the digest of those before it."""
    most = min(SIZES[stretch.span], deps.model.profile.reply_tokens)
    instructions = deps.prompts("digests/write", span=stretch.span, words=most // 2)
    request = Request(instructions=instructions, messages=(), purpose="digest")
    room = max(deps.request_limit - deps.model.main.cost(request) - most - 60, 100)
    lines, text = [both_ends(line, room - 2) for line in lines], ""
    if size(lines) > MOST_PIECES * room:
        lines = most_telling(lines, (MOST_PIECES - 1) * room)
    while lines:
        piece = within(room, lines) or lines[:1]
        asked = Message("user", deps.prompts("digests/material", so_far=text, lines=piece))
        output = await complete_whole(
            deps.model, deps.budget, replace(request, messages=[asked]), most
        )
        text = "\n".join(filter(None, (line.strip("-* ") for line in output.text.split("\n"))))
        if output.cut_off or not text or count(text) > most:
            raise ModelError("The digest was empty, or did not end in time.")
        del lines[: len(piece)]
    return text
