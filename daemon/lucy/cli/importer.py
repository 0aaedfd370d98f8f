"""Sends the daemon what the readers find in a file, in batches."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from lucy.cli import output
from lucy.cli.connection import announce_if_new, connect_to_send
from lucy.cli.progress import Bars, watching
from lucy.client import Client, Json
from lucy.errors import InvalidInputError, LucyError
from lucy.importers import naming
from lucy.importers.contents import Block, FileContents, UnreadableError, source_of
from lucy.importers.exports import export_lines, is_export

# Small enough for the bar to move, and for the request to fit the socket's longest line.
_BATCH_ITEMS = 100
_BATCH_CHARACTERS = 500_000
_NOT_IN_CORE = {"unfit": "they do not fit core memory", "taken": "the agent has its own"}


class Importer:
    def __init__(
        self,
        stack: ExitStack,
        read: Callable[[Path], FileContents],
        *,
        facts: bool,
        forgotten: bool,
    ) -> None:
        self._stack = stack
        self._read = read
        self._facts = facts
        self._forgotten = forgotten
        self._began = time.monotonic()
        self._embedding = True
        self._said: set[str] = set()

    @cached_property
    def _client(self) -> Client:
        """No daemon is started until there is something to store."""
        client, status = connect_to_send()
        announce_if_new(client.agent, status)
        return client

    @cached_property
    def _bars(self) -> Bars:
        return self._stack.enter_context(watching(self._client))

    def take(self, path: Path, *, named: bool) -> Json | None:
        with naming(path):
            if is_export(path):
                if named:
                    return self._restore(path)
                output.note(f"{path}: passed over an export. To restore it, name the file.")
                return None
        return self._store(path, self._read(path))

    def _store(self, path: Path, contents: FileContents) -> Json:
        for note in contents.notes:
            output.note(f"{path}: {note}")
        if not (contents.items or contents.blocks):
            output.note(f"{path} holds no messages or text.")
        tally = Counter(added=0, known=0)
        items = contents.items + self._place_blocks(path, contents.blocks, tally)
        bars, label, done = self._bars, f"Importing {path.name}", 0
        for kind, key in (("message", "messages"), ("document", "passages")):
            batches = [*_batches(item for item in items if item.get("kind", "message") == kind)]
            for number, batch in enumerate(batches):
                if len(items) > _BATCH_ITEMS:
                    bars.update(label, done, len(items))
                # A forgotten text may run from one batch's passages into the next's.
                beside = _neighbours(batches, number) if kind == "document" else {}
                result = self._send(batch, **beside)
                if "forgotten" in result:
                    tally.update(forgotten=result["forgotten"])
                tally.update({key: result["added"]}, added=result["added"], known=result["known"])
                done += len(batch)
        bars.finish(label)
        if version := contents.version:
            tally.update(
                self._client.call("internal.import.prune", source=source_of(path), version=version)
            )
        return dict(tally)

    def _place_blocks(self, path: Path, blocks: list[Block], tally: Counter[str]) -> list[Json]:
        """Returns the passages of those that core memory does not take."""
        left: dict[str, list[Block]] = {}
        for block in blocks:
            given = {"name": block.name, "text": block.text, "read_only": block.read_only}
            given["source"] = source_of(path)
            result = self._client.call("internal.import.block", **given, **self._on_forgetting())
            if "forgotten" in result:
                tally.update(["forgotten"])
            if (outcome := result["outcome"]) not in _NOT_IN_CORE:
                tally.update(["added", "blocks"] if outcome == "added" else ["known"])
            elif block.passages:
                left.setdefault(outcome, []).append(block)
        for outcome, some in left.items():
            names = ", ".join(block.name for block in some)
            output.note(f"{path}: blocks put in the archive, as {_NOT_IN_CORE[outcome]}: {names}.")
        return [item for some in left.values() for block in some for item in block.passages]

    def _on_forgetting(self) -> Json:
        return {"forgotten": self._forgotten, "running_for": time.monotonic() - self._began}

    def _send(self, items: list[Json], **neighbours: Json | None) -> Json:
        options = {"facts": self._facts, "wait": self._embedding} | self._on_forgetting()
        result = self._client.call("import", items=items, **options, **neighbours)
        if problem := result.get("problem"):
            self._embedding = False
            self._say(f"{problem} All is stored, but only keyword search works for now.")
        if result.get("extracting") is False:
            self._say("background.facts is off, so the messages wait until it is switched on.")
        return result

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            output.note(text)

    def _restore(self, path: Path) -> Json:
        lines = export_lines(path)
        header = next(lines)
        # Read to the end first, so that a broken file is refused before an agent is made for it.
        tables = Counter(str(line.get("table")) for line in lines)
        records, total = tables["record"], tables.total()
        client, label = self._client, f"Restoring {path.name}"
        try:
            draft = client.call(
                "internal.restore.begin",
                version=header.get("version"),
                last_ids=header.get("last_ids", {}),
            )["draft"]
            batches = self._rows(path, label, total)
            if not draft:
                if all(
                    client.call("internal.restore.holds", lines=batch)["held"] for batch in batches
                ):
                    return {"added": 0, "known": records}
                raise UnreadableError(
                    f"the agent {client.agent} has a history of its own. "
                    "Restore this export into a new one, with --agent NEW."
                )
            sizes = self._build(draft, batches)
        except InvalidInputError as error:
            raise UnreadableError(str(error)) from None
        finally:
            self._bars.finish(label)
        self._await_index(f"Indexing {path.name}")
        counts = {"messages": sizes["messages"], "passages": sizes["archived"]}
        counts |= {f"{table}s": tables[table] for table in ("episode", "lesson") if tables[table]}
        return {"added": records, "known": 0, "restored": True} | counts

    def _rows(self, path: Path, label: str, total: int) -> Iterator[list[Json]]:
        done = 0
        for batch in _batches(islice(export_lines(path), 1, None)):
            self._bars.update(label, done, total)
            yield batch
            done += len(batch)

    def _build(self, draft: str, batches: Iterable[list[Json]]) -> Json:
        try:
            for batch in batches:
                self._client.call("internal.restore.add", draft=draft, lines=batch)
        except BaseException:
            with suppress(LucyError):
                self._client.call("internal.restore.finish", draft=draft, keep=False)
            raise
        return self._client.call("internal.restore.finish", draft=draft)

    def _await_index(self, label: str) -> None:
        total = 0
        while (agent := self._client.status()["agent"])["unindexed"] and not agent["problem"]:
            total = max(total, agent["unindexed"])
            self._bars.update(label, total - agent["unindexed"], total)
            time.sleep(0.25)
        self._send([])
        self._bars.finish(label)


def _neighbours(batches: list[list[Json]], number: int) -> dict[str, Json | None]:
    before = batches[number - 1][-1] if number else None
    after = batches[number + 1][0] if number + 1 < len(batches) else None
    return {"before": before, "after": after}


def _batches(items: Iterable[Json]) -> Iterator[list[Json]]:
    batch: list[Json] = []
    characters = 0
    for item in items:
        size = len(str(item))
        if batch and (len(batch) == _BATCH_ITEMS or characters + size > _BATCH_CHARACTERS):
            yield batch
            batch, characters = [], 0
        batch.append(item)
        characters += size
    if batch:
        yield batch
