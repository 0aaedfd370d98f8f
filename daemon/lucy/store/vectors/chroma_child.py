"""The program that has the Chroma folders open. It ends when the daemon hangs up, or dies."""

from collections import defaultdict
from contextlib import suppress
from itertools import chain
from multiprocessing.connection import Connection
from typing import Any

import chromadb
import chromadb.config

_HNSW = {"space": "cosine", "num_threads": 1}


class Folder:
    """Each section is a row of collections: `archive`, `archive-2` and so on."""

    def __init__(self) -> None:
        self._client: Any = None
        self._sections: dict[str, list[Any]] = {}

    def open(self, path: str, sections: tuple[str, ...]) -> None:
        settings = chromadb.config.Settings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]
        self._client = chromadb.PersistentClient(path, settings)
        names = [collection.name for collection in self._client.list_collections()]
        for section in sections:
            count = sum(name.startswith(section) for name in names)
            self._sections[section] = [self._collection(section, number) for number in range(count)]

    def add(self, section: str, full: int, columns: dict[str, Any]) -> None:
        collections = self._sections[section]
        if not collections or collections[-1].count() >= full:
            collections.append(self._collection(section, len(collections)))
        collections[-1].upsert(**columns)

    def remove(self, ids: list[str]) -> None:
        for collection in chain(*self._sections.values()):
            collection.delete(ids=ids)

    def nearest(self, sections: set[str], vector: Any, limit: int) -> list[str]:
        return [
            id
            for section in sections
            for collection in self._sections[section]
            for id in collection.query(vector, n_results=limit, include=[])["ids"][0]
        ]

    def close(self) -> None:
        self._client.close()

    def _collection(self, section: str, number: int) -> Any:
        return self._client.get_or_create_collection(
            f"{section}-{number + 1}" if number else section,
            configuration={"hnsw": dict(_HNSW)},
            embedding_function=None,
        )


def serve(line: "Connection[Any, Any]") -> None:
    folders: defaultdict[str, Folder] = defaultdict(Folder)
    line.send("ready")
    while True:
        path, verb, arguments = line.recv()
        try:
            folder = folders.pop(path) if verb == "close" else folders[path]
            failure, result = "", getattr(folder, verb)(*arguments)
        except BaseException as error:  # a panic in Rust is not an Exception
            failure, result = type(error).__name__, None  # its message may quote a memory
        line.send((failure, result))


if __name__ == "__main__":
    with suppress(EOFError, OSError):
        serve(Connection(0))
