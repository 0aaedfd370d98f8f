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
    """Each shelf is a row of collections: `archive`, `archive-2` and so on."""

    def __init__(self) -> None:
        self._client: Any = None
        self._shelves: dict[str, list[Any]] = {}

    def open(self, path: str, shelves: tuple[str, ...]) -> None:
        settings = chromadb.config.Settings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]
        self._client = chromadb.PersistentClient(path, settings)
        names = [collection.name for collection in self._client.list_collections()]
        for shelf in shelves:
            count = sum(name.startswith(shelf) for name in names)
            self._shelves[shelf] = [self._collection(shelf, number) for number in range(count)]

    def add(self, shelf: str, full: int, columns: dict[str, Any]) -> None:
        collections = self._shelves[shelf]
        if not collections or collections[-1].count() >= full:
            collections.append(self._collection(shelf, len(collections)))
        collections[-1].upsert(**columns)

    def remove(self, ids: list[str]) -> None:
        for collection in chain(*self._shelves.values()):
            collection.delete(ids=ids)

    def nearest(self, shelves: set[str], vector: Any, limit: int) -> list[str]:
        return [
            id
            for shelf in shelves
            for collection in self._shelves[shelf]
            for id in collection.query(vector, n_results=limit, include=[])["ids"][0]
        ]

    def close(self) -> None:
        self._client.close()

    def _collection(self, shelf: str, number: int) -> Any:
        return self._client.get_or_create_collection(
            f"{shelf}-{number + 1}" if number else shelf,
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
