"""Starts the embedded model's process when it is needed, and ends it when it has long been idle."""

import json
import math
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import httpx
from anyio.abc import Process, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from lucy.events import Progress, Publish
from lucy.logs import log
from lucy.model.embedded.prefixes import load_prefix
from lucy.model.failures import OutageError
from lucy.model.messages import Json, Request
from lucy.settings.schema import EmbeddedSettings

# Each has a slot of the server, which keeps what it last read. The last is for background work.
TRACKS = ("choose", "read", "talk", None)


class EmbeddedEndpoint:
    def __init__(
        self, settings: EmbeddedSettings, window: int, tasks: TaskGroup, publish: Publish
    ) -> None:
        self.is_cold = True
        self._key = secrets.token_urlsafe()
        self._launch = {
            "settings": settings.model_dump(exclude={"unload_after"}),
            "window": window,
            "slots": len(TRACKS),
            "key": self._key,
        }
        self._tasks = tasks
        self._publish = publish
        self._settled: anyio.Event | None = None  # exists while a child does
        self._url: str | None = None
        self._weights = Path()
        self._filled: set[int] = set()  # slots
        # The server may never get back to a request that found its slot busy.
        self._slots = {track: anyio.Lock() for track in TRACKS}
        self._failure = ""
        self._unload_after = (
            settings.unload_after.total_seconds() if settings.unload_after else math.inf
        )
        self._calls = 0
        self._lifetime = anyio.CancelScope()  # the child's life, once it is serving

    async def start(self) -> None:
        # The daemon's task owns the child, so a cancelled turn does not abandon a download.
        while self._lifetime.cancel_called and self._settled:  # it is on its way out
            await anyio.sleep(0.05)
        if not self._settled:
            self._lifetime = anyio.CancelScope()
            self._settled = anyio.Event()
            self._tasks.start_soon(self._supervise, self._settled)
        await self._settled.wait()
        if not self._url:
            raise OutageError(f"The embedded model did not start: {self._failure}")

    @asynccontextmanager
    async def route(self, request: Request) -> AsyncIterator[Json]:
        track = request.track or ("talk" if request.tools else None)
        track = track if track in TRACKS else None
        self._count_calls(+1)
        try:
            await self.start()
            if request.track and track:
                await self._fill(TRACKS.index(track), request.instructions)
            self.is_cold &= track != "talk"
            async with self._slots[track]:
                yield {
                    "model": "openai/embedded",
                    "api_base": f"{self._url}/v1",
                    "api_key": self._key,
                    "temperature": 0,
                    "extra_body": {"id_slot": TRACKS.index(track)},
                } | ({"logprobs": True, "top_logprobs": 5} if track == "read" else {})
        finally:
            self._count_calls(-1)

    async def _fill(self, slot: int, instructions: str) -> None:
        """Once in the child's life, before the slot has held anything that was said."""
        if slot not in self._filled:
            self._filled.add(slot)
            headers = {"Authorization": f"Bearer {self._key}"}
            async with httpx.AsyncClient(
                base_url=self._url or "",
                headers=headers,
                timeout=None,
                verify=False,
                trust_env=False,
            ) as server:
                await load_prefix(server, self._weights, slot, instructions)

    def _count_calls(self, change: int) -> None:
        self._calls += change
        idle = self._url and not self._calls
        self._lifetime.deadline = anyio.current_time() + self._unload_after if idle else math.inf

    async def _supervise(self, settled: anyio.Event) -> None:
        self._failure = "its process ended. It needs about 4 GB of free memory."
        command = [sys.executable, "-P", "-m", "lucy.model.embedded.child"]
        # By default its threads spin while they wait, which is ten times slower on a busy machine.
        # Huge pages take a quarter off its loading.
        tuning = {"GOMP_SPINCOUNT": "2000", "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
        environment = tuning | os.environ
        try:
            # Its own session keeps a terminal's Ctrl-C away; its stderr could quote prompts.
            async with await anyio.open_process(
                command, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
            ) as child:
                with self._lifetime:
                    await self._listen(child, settled)
            if self._lifetime.cancelled_caught:  # it left when its stdin was closed
                log.info("embedded.unloaded")
            else:
                log.warning("embedded.stopped", code=child.returncode)
        except OSError as error:
            self._failure = str(error)
        finally:
            self._url = self._settled = None
            self.is_cold = True
            settled.set()

    async def _listen(self, child: Process, settled: anyio.Event) -> None:
        assert child.stdin and child.stdout
        lines = BufferedByteReceiveStream(child.stdout)
        with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
            await child.stdin.send(json.dumps(self._launch).encode() + b"\n")
            while True:
                line = await lines.receive_until(b"\n", 1 << 20)
                message = json.loads(line) if line.startswith(b"{") else {}
                if "progress" in message:
                    self._publish(Progress(**message["progress"]))
                elif "error" in message:
                    self._failure = message["error"]
                elif "url" in message:
                    self._url, self._weights = message["url"], Path(message["weights"])
                    self._filled.clear()
                    log.info("embedded.ready", pid=child.pid)
                    self._count_calls(0)
                    settled.set()
