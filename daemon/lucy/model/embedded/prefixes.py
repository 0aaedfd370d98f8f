"""The server's reading of each fixed prompt, kept on disk so that a start need not repeat it.

Only a request's instructions are saved. They come from prompts/, and hold nothing that was said.
"""

import hashlib
import os
from importlib.metadata import version
from pathlib import Path

import httpx
import platformdirs

from lucy.logs import log

_END = "\x1e"  # marks where the instructions end, in the model's chat template


def prefix_folder() -> Path:
    return platformdirs.user_cache_path("lucy") / "prefixes"


async def load_prefix(server: httpx.AsyncClient, weights: Path, slot: int, text: str) -> None:
    """Fill a slot that is still empty. If that fails, the first request reads the text itself."""
    try:
        await _load(server, weights, slot, text)
    except (httpx.HTTPError, OSError) as error:
        log.warning("embedded.prefix_failed", reason=type(error).__name__)


async def _load(server: httpx.AsyncClient, weights: Path, slot: int, text: str) -> None:
    async def post(path: str, **body: object) -> httpx.Response:
        return (await server.post(path, json=body)).raise_for_status()

    messages = [{"role": "system", "content": text + _END}, {"role": "user", "content": "."}]
    prompt = (await post("/apply-template", messages=messages)).json()["prompt"].partition(_END)[0]
    stem, stat = f"{_digest(weights)}-{slot}", weights.stat()
    name = f"{stem}-{_digest(prompt, stat.st_size, stat.st_mtime, version('xllamacpp'))}.kv"
    if (await server.post(f"/slots/{slot}?action=restore", json={"filename": name})).is_success:
        return
    await post("/completion", prompt=prompt, id_slot=slot, n_predict=1)
    for stale in prefix_folder().glob(f"{stem}-*"):
        stale.unlink(missing_ok=True)
    partial = f"{stem}-{os.getpid()}.partial"
    await post(f"/slots/{slot}?action=save", filename=partial)
    (prefix_folder() / partial).replace(prefix_folder() / name)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
