"""Importing a file that the page sends whole, with the readers of `lucy import`."""

from collections import Counter
from itertools import count
from pathlib import PurePath
from typing import Literal

import anyio
from pydantic import AwareDatetime, ValidationError

from lucy.agent.files.receiving import read_in_child
from lucy.errors import InvalidInputError, LucyError
from lucy.events import Progress
from lucy.importers.contents import codec
from lucy.media import LARGEST_TOTAL, MIB, from_base64, plain_name
from lucy.model.messages import Json
from lucy.service.methods.importing import Item, import_block, import_items, prune
from lucy.service.methods.table import Call, Label, bad_parameter, method
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.browsing import Selection

UPLOADED = "uploaded/"  # how the source of such a file begins
_BATCH = 100


@method("import.file")
async def import_file(
    call: Call,
    name: Label,
    data: str,
    modified: AwareDatetime | None = None,
    replace: bool | None = None,
    encoding: Label | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
) -> Json:
    """A browser tells no path, so a document of a known name may be a new version or another."""
    name, began = plain_name(name), anyio.current_time()
    if (content := from_base64(data)) is None:
        raise InvalidInputError(f"The data of {name} is not base64.")
    if len(content) > LARGEST_TOTAL:
        raise InvalidInputError(f"{name} is over {LARGEST_TOTAL // MIB} MiB. Use `lucy import`.")
    if encoding and not codec(encoding):
        raise InvalidInputError(f"{encoding} is not a known encoding. One is windows-1252.")
    async with call.agent(create=True) as agent:
        source = _unused(agent.store, name) if replace is False else UPLOADED + name
        time = (modified or agent.memory.clock()).isoformat()
        options = {"encoding": encoding, "date_order": date_order}
        try:
            read = await read_in_child(content, name=name, source=source, time=time, **options)
        except LucyError as error:
            raise InvalidInputError(f"{name}: {error} Nothing was stored.") from None
        if "needs" in read:
            return {"source": source, "needs": read["needs"]}
        version = read["version"]
        if replace is None and version and agent.store.records.outdated_passages(source, version):
            return {"source": source, "exists": True}
        label, tally = f"Importing {name}", Counter(messages=0, passages=0, known=0)
        notes: list[str] = read["notes"]
        items = _checked(read["items"])
        for block in read["blocks"]:
            passages, running_for = block.pop("passages"), anyio.current_time() - began
            placed = await import_block(call, **block, source=source, running_for=running_for)
            if placed["outcome"] in ("added", "known"):
                tally["blocks" if placed["outcome"] == "added" else "known"] += 1
            elif passages:
                items += _checked(passages)
                notes.append(f"the block {block['name']} went to the archive, not to core memory.")
        done, problem = 0, None
        try:
            for kind, key in (("message", "messages"), ("document", "passages")):
                some = [item for item in items if item.kind == kind]
                for at in range(0, len(some), _BATCH):
                    agent.deps.publish(Progress(label, done, len(items)))
                    batch, rest = some[at : at + _BATCH], some[at + _BATCH : at + _BATCH + 1]
                    stored = await import_items(
                        call,
                        batch,
                        wait=not problem,
                        running_for=anyio.current_time() - began,
                        before=some[at - 1] if at and kind == "document" else None,
                        after=rest[0] if rest and kind == "document" else None,
                    )
                    tally.update({key: stored["added"], "known": stored["known"]})
                    tally["forgotten"] += stored.get("forgotten", 0)
                    done, problem = done + len(batch), problem or stored.get("problem")
        finally:
            agent.deps.publish(Progress(label, finished=True))
        if version:
            tally.update(await prune(agent, source, version))
    if problem:
        notes.append(f"{problem} All is stored, but only keyword search works for now.")
    return {"source": source, "notes": notes} | tally


def _checked(items: list[Json]) -> list[Item]:
    try:
        return [Item.model_validate(item) for item in items]
    except ValidationError as invalid:
        raise bad_parameter(invalid) from None


def _unused(store: AgentStore, name: str) -> str:
    path = PurePath(name)
    sources = (f"{UPLOADED}{path.stem} ({n}){path.suffix}" for n in count(2))
    kinds = [Selection("document", retired) for retired in (False, True)]
    return next(one for one in sources if not any(store.browsing.count(k, one) for k in kinds))
