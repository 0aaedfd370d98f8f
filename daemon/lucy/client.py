"""A synchronous client of the daemon's socket."""

import base64
import json
import os
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from socket import AF_UNIX, SHUT_WR
from socket import socket as Socket
from typing import Any, Self

from lucy.errors import InvalidInputError, LucyError, NoDaemonError, QueuedError, UnknownMethodError
from lucy.media import LARGEST_FILE, too_large

Json = dict[str, Any]
Attachment = str | os.PathLike[str] | tuple[str, bytes]  # a path, or a name and its bytes


class Replies(list[str]):
    """`files` lists those that came with them, as {id, name, media_type, size}."""

    def __init__(self, result: Json) -> None:
        super().__init__(result["replies"])
        self.files: list[Json] = result.get("files", [])


class Client:
    """Talks to one agent of a running daemon; it starts none.

    `socket` defaults to LUCY_SOCKET, else the home's socket. Each call has its own connection, so
    threads may share a client, and it outlives a restart of the daemon.
    """

    def __init__(self, socket: str | os.PathLike[str] | None = None, agent: str = "main") -> None:
        self.socket = Path(socket or os.environ.get("LUCY_SOCKET") or _home_socket()).expanduser()
        self.agent = agent
        self._open: set[Socket] = set()

    def send(
        self,
        text: str = "",
        id: str | None = None,
        *,
        alone: bool = False,
        files: Iterable[Attachment] = (),
    ) -> Replies:
        """The agent's replies, once its turn ends. The same `id` again runs no second turn.

        Messages that wait together are read together and get the same replies, unless `alone`.
        Raises QueuedError if the message is kept but cannot be answered now.
        """
        return Replies(self.call("send", text=text, id=id, alone=alone, **uploads(files)))

    def file(self, id: int) -> bytes:
        """The bytes of a file that the agent has sent."""
        return base64.b64decode(self.call("file.get", id=id)["data"])

    def cancel(self) -> bool:
        """Stop the running turn. False if there was none."""
        return bool(self.call("cancel")["cancelled"])

    def search(self, query: str, limit: int = 10) -> list[Json]:
        """What the agent remembers, best first."""
        return list(self.call("search", query=query, limit=limit)["hits"])

    def status(self) -> Json:
        """How the daemon and the agent are."""
        return self.call("status")

    def subscribe(
        self, *, unprompted: bool = True, thoughts: bool = False, acknowledge: bool = False
    ) -> Iterator[Json]:
        """Every event from now until the client is closed. Raises if the daemon stops first.

        A message counts as delivered once it is yielded; with `acknowledge`, only once you have
        passed its `id` to the method of that name.
        """
        params = {"unprompted": unprompted, "thoughts": thoughts, "acknowledge": True}
        events = self._exchange("subscribe", params)
        next(events)
        return events if acknowledge else self._acknowledging(events)

    def acknowledge(self, id: int) -> None:
        """Say that a message has reached its reader. If that fails, it is delivered again."""
        with suppress(LucyError):
            self.call("acknowledge", id=id)

    def call(self, method: str, /, **params: Any) -> Json:
        """The result of any method of the protocol."""
        with closing(self._exchange(method, params)) as answers:
            return next(answers)

    def close(self) -> None:
        """End every subscription. Events and answers already on their way can still be read."""
        for connection in self._open.copy():
            self._open.discard(connection)
            with suppress(OSError):
                connection.shutdown(SHUT_WR)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _acknowledging(self, events: Iterator[Json]) -> Iterator[Json]:
        for event in events:
            if event["type"] == "message":
                self.acknowledge(event["id"])
            yield event

    def _exchange(self, method: str, params: Json) -> Generator[Json, None, None]:
        """Yields the result, then the notifications that follow it."""
        params = {"agent": self.agent} | params
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        line = json.dumps(request, ensure_ascii=False).encode(errors="replace") + b"\n"
        with Socket(AF_UNIX) as connection, connection.makefile("rb") as incoming:
            self._connect(connection)
            self._open.add(connection)
            try:
                with suppress(OSError, ValueError):  # a dying daemon may leave half a line
                    connection.sendall(line)
                    yield _result(json.loads(incoming.readline()))
                    for notification in incoming:
                        yield json.loads(notification)["params"]
                    if connection not in self._open:
                        return
                raise NoDaemonError("The daemon has stopped. Whatever it had accepted is kept.")
            finally:
                self._open.discard(connection)

    def _connect(self, connection: Socket) -> None:
        try:
            connection.connect(str(self.socket))
        except (FileNotFoundError, NotADirectoryError, ConnectionError):
            raise NoDaemonError(
                f"No daemon is running at {self.socket}. Start one with `lucy serve`."
            ) from None
        except OSError as error:
            raise LucyError(
                f"Cannot connect to {self.socket}: {error.strerror or error}. "
                "Check LUCY_HOME and LUCY_SOCKET."
            ) from None


def uploads(files: Iterable[Attachment]) -> Json:
    """The parameter `files` of the method `send`, if there are any."""
    encoded = []
    for name, data in (one if isinstance(one, tuple) else _read(Path(one)) for one in files):
        if problem := too_large(len(data)):
            raise InvalidInputError(f"Nothing was sent, because of {name}: {problem}")
        encoded.append({"name": name, "data": base64.b64encode(data).decode()})
    return {"files": encoded} if encoded else {}


def _read(path: Path) -> tuple[str, bytes]:
    try:
        with path.expanduser().open("rb") as file:
            return path.name, file.read(LARGEST_FILE + 1)
    except OSError as error:
        raise InvalidInputError(
            f"Cannot read {path}: {error.strerror}. Nothing was sent."
        ) from None


def _home_socket() -> Path:
    from lucy.home import Home  # here, so that `import lucy` needs only the standard library

    return Home.locate().socket


def _result(response: Json) -> Json:
    if "error" not in response:
        return dict(response["result"])
    code, message = response["error"]["code"], response["error"]["message"]
    if code == QueuedError.code:
        raise QueuedError(message, response["error"]["data"]["id"])
    kinds = {kind.code: kind for kind in (InvalidInputError, UnknownMethodError)}
    error = kinds.get(code, LucyError)(message)
    error.code = code
    raise error
