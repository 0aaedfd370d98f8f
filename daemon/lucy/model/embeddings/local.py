"""The local embedder: loaded on first use, off the event loop, and downloaded only if absent."""

import os
import threading
from asyncio import shield, wrap_future
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

import anyio
import anyio.from_thread
from anyio.to_thread import run_sync

from lucy.errors import LucyError
from lucy.events import Progress, Publish
from lucy.model.embeddings.files import obtain, on_disk
from lucy.model.embeddings.onnx_process import OnnxProcess
from lucy.model.embeddings.value import Embedding

THREADS = min(os.cpu_count() or 1, 4)
LARGEST_UNLOADED = 150 << 20  # bytes; recall would not wait for a larger model to load again
MOST_RECENT = 16
_ONE_AT_A_TIME = ThreadPoolExecutor(1, "embedding")  # so that no batch holds up a single text


class LocalEmbedder:
    def __init__(
        self,
        name: str,
        publish: Publish,
        multilingual: "LocalEmbedder | None" = None,
        setting: str = "embedding.local",
    ) -> None:
        self.name, self.multilingual, self._setting = name, multilingual, setting
        self._publish = publish
        self._encoder: OnnxProcess | None = None
        self._used = False
        self._opening = threading.Lock()
        self._downloading = anyio.Lock()
        self._recent: dict[tuple[str, str], Future[Embedding]] = {}

    async def load(self) -> None:
        await self._loaded()

    async def ready(self) -> bool:
        self._used = True
        if self._encoder and not self._encoder.is_running:
            self._encoder = None
        if not self._encoder and not self._downloading.locked():
            with self._plain_errors():
                await run_sync(self._open, abandon_on_cancel=True)
        return self._encoder is not None

    def unload_if_unused(self) -> None:
        if self._encoder and self._encoder.size < LARGEST_UNLOADED and not self._used:
            self._encoder, self._recent = None, {}
        self._used = False
        if self.multilingual:
            self.multilingual.unload_if_unused()

    def prefetch(self, query: str) -> None:
        if self._encoder:
            self._begin(self._encoder, query, query=True)

    async def embed(self, texts: Sequence[str], *, query: bool = False) -> list[Embedding]:
        encoder = await self._loaded()
        if len(texts) <= 2:  # a message, and perhaps its reply
            begun = [self._begin(encoder, text, query=query) for text in texts]
            with self._plain_errors():
                return [w.result() if w.done() else await shield(wrap_future(w)) for w in begun]
        done: dict[str, Embedding] = {}

        def encode(share: Sequence[str]) -> None:
            done.update({text: encoder.encode(text, query=query) for text in share})

        with self._plain_errors():
            async with anyio.create_task_group() as threads:
                for first in range(min(THREADS, len(texts))):
                    threads.start_soon(run_sync, encode, texts[first::THREADS])
        return [done[text] for text in texts]

    def _begin(self, encoder: OnnxProcess, text: str, *, query: bool) -> Future[Embedding]:
        """A turn wants its message's vector several times: to search with, and to index."""
        key = (encoder.prompt(query=query), text)
        work = self._recent.pop(key, None)
        if not work or (work.done() and work.exception()):
            work = _ONE_AT_A_TIME.submit(encoder.encode, text, query=query)
        self._recent = dict([*self._recent.items(), (key, work)][-MOST_RECENT:])
        return work

    async def _loaded(self) -> OnnxProcess:
        if not await self.ready():
            async with self._downloading:
                if not self._encoder:
                    with self._plain_errors():
                        await self._download()
                        await run_sync(self._open, abandon_on_cancel=True)
        if not self._encoder:
            raise LucyError(f"The embedding model {self.name} is incomplete. Download it again.")
        return self._encoder

    def _open(self) -> None:
        with self._opening:
            if not self._encoder and (folder := on_disk(self.name)):
                self._encoder = OnnxProcess(folder, THREADS + 1)  # one for a waiting turn

    async def _download(self) -> None:
        label = f"Downloading {self.name}"

        def report(done: int, total: int) -> None:
            anyio.from_thread.run_sync(self._publish, Progress(label, done, total))

        self._publish(Progress(label))
        try:
            await run_sync(obtain, self.name, report, abandon_on_cancel=True)
        finally:
            self._publish(Progress(label, finished=True))

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise LucyError(
                f"Cannot use the embedding model {self.name} ({type(error).__name__}). Check the "
                f"network, and that {self._setting} names a hub repository or a folder with an "
                "ONNX model, or a BERT model in safetensors, and its tokenizer.json."
            ) from error
