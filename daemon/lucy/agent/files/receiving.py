"""Reading a message's files before its turn opens. Each is committed as soon as it is read, so
after a crash none is read, or paid for, twice."""

import base64
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import anyio
from anyio.to_thread import run_sync

from lucy.agent.deps import AgentDeps
from lucy.agent.people import without_notes
from lucy.errors import LucyError, StorageError
from lucy.importers.documents import passages, plain_paragraphs
from lucy.media import suffix_of
from lucy.memory.received import passage, write_copies
from lucy.messages import Text, TurnState
from lucy.model.messages import Picture
from lucy.model.pictures import picture_tokens
from lucy.store.rows import FileRow

SECONDS = 60  # for one file
PASSAGES_PER_COMMIT = 50
# The sizes at which a picture may be shown. Providers make no use of more than the first.
SIZES = ((1232, 924), (1024, 768), (768, 576), (512, 384), (384, 288))

_reading = anyio.CapacityLimiter(2)


async def receive(deps: AgentDeps, turn: TurnState) -> None:
    store = deps.store
    files = store.files.of_event(turn.id)
    share = deps.budget.message // max(1, len(files))
    for file in (file for file in files if file.state == "new"):
        words = ""
        try:
            words = await _read(deps, file, share)
        except StorageError:
            raise
        except LucyError as error:
            file.state, file.problem = "kept", str(error)
        if file.size:
            await run_sync(write_copies, store, file)
        await store.database.writable()
        text = "\n".join(filter(None, [turn.message.text.strip(), words]))
        with store.transaction():
            store.files.save(file)
            if file.size and file.state in ("kept", "shown"):
                deps.memory.keep_new([passage(file, "card", deps.prompts("files/card", file=file))])
            if words:
                store.inbox.set_text(turn.id, text)
        if words:
            turn.message = replace(turn.message, parts=(Text(text),))


async def _read(deps: AgentDeps, file: FileRow, share: int) -> str:
    """Sets its state, and returns any words in it that are the sender's own."""
    if file.problem:
        raise LucyError(file.problem)
    data, kind = await run_sync(deps.store.files.data, file.id), file.media_type.partition("/")[0]
    if kind == "image":
        await _scale(deps, file, data, share)
    elif kind == "audio":
        heard = (await deps.transcriber.transcribe(data, file.media_type, deps.name)).strip()
        if not heard:
            raise LucyError("no words could be made out in it.")
        if not file.quoted:
            file.state = "heard"
            return heard
        found = passages(plain_paragraphs(heard), PurePath(file.name).stem)
        await _archive(deps, file, [(one.place, one.text) for one in found])
    else:
        read = await read_in_child(
            data, name=file.name, suffix=suffix_of(file.name, file.media_type)
        )
        await _archive(deps, file, read["passages"])
        file.problem = next(iter(read["notes"]), None)
    return ""


async def _scale(deps: AgentDeps, file: FileRow, data: bytes, share: int) -> None:
    profile = deps.model.profile
    if not profile.vision:
        advice = "Name one that can in model.name"
        advice += "." if profile.embedded else ", or set model.vision = true if this one can."
        raise LucyError(f"my model cannot see pictures. {advice}")
    costs = {size: picture_tokens(profile, Picture(*size)) for size in SIZES}
    # Where a smaller picture costs no less, the larger is shown.
    width, height = next(size for size in SIZES if costs[size] <= max(share, min(costs.values())))
    scaled = await read_in_child(data, most_pixels=width * height)
    await deps.store.database.writable()
    deps.store.files.put_data(file.id, base64.b64decode(scaled["jpeg"]), scaled=True)
    file.state, file.width, file.height = "shown", scaled["width"], scaled["height"]


async def _archive(deps: AgentDeps, file: FileRow, texts: Sequence[tuple[str, str]]) -> None:
    records = [
        passage(file, number, without_notes(text), place)
        for number, (place, text) in enumerate(texts)
    ]
    for at in range(0, len(records), PASSAGES_PER_COMMIT):
        await deps.store.database.writable()
        deps.memory.keep_new(records[at : at + PASSAGES_PER_COMMIT])
        await anyio.sleep(0.001)
    file.state = "read"


async def read_in_child(data: bytes, **about: object) -> Any:
    command = [sys.executable, "-P", "-m", "lucy.importers.received"]
    given = json.dumps(about).encode() + b"\n" + data
    environment = os.environ | {"MALLOC_ARENA_MAX": "2"}  # or many cores would use up its memory
    async with _reading:
        with anyio.move_on_after(SECONDS):
            done = await anyio.run_process(
                command, input=given, env=environment, check=False, start_new_session=True
            )
            if done.returncode == 0:
                answer = json.loads(done.stdout)
                if "problem" in answer:
                    raise LucyError(answer["problem"])
                return answer
    raise LucyError("it is damaged, or too complex to be read.")
