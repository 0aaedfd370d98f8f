"""A Chroma server in place of the folder. It is sent ids and vectors, never text or names.

An agent's collections have a random name that changes at each opening, so of two copies of an
agent only one can take them over. An empty file of that name says whose they are: the agent's
while it lies in the agent's `chroma/`, and waiting to be dropped once it lies in the home.

chromadb's own HTTP client can be given no timeout, so this speaks to the server directly.
Every method blocks.
"""

import secrets
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx

from lucy.errors import LucyError
from lucy.home import Home
from lucy.logs import log
from lucy.settings.schema import ChromaSettings
from lucy.store.sqlite.chunks import Chunk
from lucy.store.vectors.chroma import SECTIONS, UnavailableError, rows_in, section_of
from lucy.store.vectors.stored import Floats

PATIENCE, SEARCH_PATIENCE = 5.0, 1.0
RETRY_AFTER = 15.0  # seconds for which a server that failed is left alone
_COLLECTIONS = "api/v2/tenants/default_tenant/databases/default_database/collections"


class _GoneError(Exception):
    """The server has no such collection."""


class ChromaServer:
    """One for all of a daemon's agents."""

    @classmethod
    def named_in(cls, settings: ChromaSettings, home: Home) -> "ChromaServer | None":
        token = settings.token.get_secret_value() if settings.token else None
        return cls(settings.url, token, home.unwanted_collections) if settings.url else None

    def __init__(self, url: str, token: str | None, unwanted: Path) -> None:
        headers = {"Authorization": f"Bearer {token}", "X-Chroma-Token": token} if token else {}
        try:
            self._http = httpx.Client(base_url=url, headers=headers)
            sound = self._http.base_url.scheme in ("http", "https") and self._http.base_url.host
        except (httpx.InvalidURL, ValueError):  # its message may quote a secret
            sound = False
        if not sound:
            raise LucyError(
                "Bad setting chroma.url or chroma.token: expected http(s)://host:port, and a token "
                "in ASCII. Fix it in config.toml or the environment."
            )
        self._unwanted = unwanted
        self._retry_at = 0.0

    @property
    def unavailable(self) -> bool:
        return time.monotonic() < self._retry_at

    def require_available(self) -> None:
        if self.unavailable:
            raise UnavailableError("The Chroma server failed a moment ago.")

    def request(self, method: str, path: str, timeout: float = PATIENCE, **body: object) -> Any:
        self.require_available()
        try:
            url = _COLLECTIONS + path
            response = self._http.request(method, url, json=body or None, timeout=timeout)
            # A wrong address is not found either, but not in Chroma's words.
            if path and response.status_code == 404 and "NotFoundError" in response.text:
                raise _GoneError
            if response.is_success:
                return response.json()
            reason = f"status {response.status_code}"
        except (httpx.HTTPError, ValueError) as error:
            reason = type(error).__name__
        self._retry_at = time.monotonic() + RETRY_AFTER
        problem = f"Cannot use the Chroma server ({reason}). Check chroma.url and chroma.token."
        log.warning("chroma.unavailable", problem=problem)
        raise UnavailableError(problem)

    def discard(self, folder: Path) -> None:
        """Drops the collections named in an agent's `chroma/`: now, or once the server is back."""
        for marker in folder.glob("lucy-*"):
            self._unwanted.mkdir(exist_ok=True)
            (self._unwanted / marker.name).touch()
        if folder.is_dir():
            shutil.rmtree(folder)
        folder.unlink(missing_ok=True)
        self.sweep()

    def sweep(self) -> None:
        with suppress(UnavailableError):
            for marker in self._unwanted.glob("lucy-*"):
                for section in SECTIONS:
                    with suppress(_GoneError):
                        self.request("DELETE", f"/{marker.name}-{section}")
                marker.unlink(missing_ok=True)


class RemoteChroma:
    """One agent's share of the server, used as its `LocalChroma` would be."""

    def __init__(self, server: ChromaServer, path: Path) -> None:
        self.path = path
        self.through = 0
        self.lost = False
        self._server = server
        self._name = ""
        self._ids: dict[str, str] = {}

    @property
    def is_open(self) -> bool:
        return bool(self._ids)

    @property
    def unavailable(self) -> bool:
        return self._server.unavailable

    def open(self, seal: str, through: int) -> None:
        """Starts afresh unless the collections named by the seal are there, and reach that far."""
        ids = self._find(seal, through)
        if not ids:
            self.erase()
            through = 0
        self._server.require_available()  # or an outage would leave a name to drop at every try
        name = f"lucy-{secrets.token_hex(16)}"
        self.path.mkdir(exist_ok=True)
        (self.path / name).touch()
        try:
            if ids:
                for section, id in ids.items():
                    self._server.request("PUT", f"/{id}", new_name=f"{name}-{section}")
                (self.path / seal).unlink()
            else:
                ids = {section: self._create(f"{name}-{section}") for section in SECTIONS}
        except _GoneError:
            self._lose()
        else:
            self._name, self._ids, self.through, self.lost = name, ids, through, False

    def add(self, chunks: Sequence[Chunk], vectors: Floats) -> None:
        try:
            for section in {section_of(chunk.kind) for chunk in chunks}:
                rows = rows_in(section, chunks)
                ids = [str(chunks[row].id) for row in rows]
                self._write(section, "upsert", ids=ids, embeddings=vectors[rows].tolist())
            self.through = chunks[-1].id
        except _GoneError:
            self._lose()

    def remove(self, ids: Collection[int]) -> None:
        try:
            for section in SECTIONS:
                self._write(section, "delete", ids=[str(id) for id in ids])
        except _GoneError:
            self._lose()

    def nearest(
        self,
        vector: Floats,
        kinds: Collection[str],
        limit: int,
        on_sent: Callable[[int], object] = lambda _: None,
    ) -> tuple[list[int], int]:
        ids, through = self._ids, self.through
        on_sent(through)
        query = {"query_embeddings": [vector.tolist()], "n_results": limit, "include": []}
        try:
            found = [
                self._server.request("POST", f"/{id}/query", SEARCH_PATIENCE, **query)["ids"][0]
                for section, id in ids.items()
                if section in map(section_of, kinds)
            ]
        except _GoneError:
            if ids is self._ids:
                self._lose()
            return [], 0
        except UnavailableError:
            return [], 0
        return [int(id) for near in found for id in near], through if ids else 0

    def close(self) -> tuple[str, int] | None:
        sealed = (self._name, self.through) if self.is_open else None
        self._ids, self.through = {}, 0
        return sealed

    def erase(self) -> None:
        self.close()
        self._server.discard(self.path)

    def _find(self, name: str, through: int) -> dict[str, str]:
        """A server put back from its own backup has the name, but not the newest vector."""
        if name.startswith("lucy-") and (self.path / name).exists():
            with suppress(_GoneError):
                ids = {section: self._id(name, section) for section in SECTIONS}
                newest = {"ids": [str(through)], "include": []}
                for id in ids.values():
                    if self._server.request("POST", f"/{id}/get", PATIENCE, **newest)["ids"]:
                        self._server.sweep()
                        return ids
        return {}

    def _id(self, name: str, section: str) -> str:
        return str(self._server.request("GET", f"/{name}-{section}")["id"])

    def _create(self, name: str) -> str:
        made = self._server.request(
            "POST", "", name=name, configuration={"hnsw": {"space": "cosine"}}
        )
        return str(made["id"])

    def _write(self, section: str, verb: str, **body: object) -> None:
        """By name, which fails if a copy of the agent took them over in the same instant."""
        self._server.request("POST", f"/{self._id(self._name, section)}/{verb}", PATIENCE, **body)

    def _lose(self) -> None:
        self.close()
        self.lost = True
