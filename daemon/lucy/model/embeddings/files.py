"""Finds the files of a local embedding model: in a folder, the hub's cache, or the hub."""

import hashlib
import io
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from tqdm import tqdm

from lucy.store.disk import flush

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
LIMITS = "sentence_bert_config.json"
WEIGHTS, SHAPE = "model.safetensors", "config.json"
_OPTIONAL = (POOLING, PROMPTS, LIMITS)
# Smallest and fastest first.
GRAPHS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "model_quantized.onnx",
    "onnx/model.onnx",
    "model.onnx",
)


def graph_in(folder: Path) -> Path | None:
    known = [folder / name for name in GRAPHS]
    return next((path for path in known + sorted(folder.glob("*.onnx")) if path.is_file()), None)


def on_disk(name: str) -> Path | None:
    """The model's folder, if it needs neither a download nor a conversion."""
    if (converted := _place_of_converted(name)).is_dir():
        return converted
    if (folder := Path(name).expanduser()).is_dir():
        return None if _needs_converting(folder) else folder
    from huggingface_hub import try_to_load_from_cache

    # The tokenizer is fetched last, so it vouches for the rest.
    tokenizer = try_to_load_from_cache(name, TOKENIZER)
    if isinstance(tokenizer, str) and graph_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


def obtain(name: str, report: Callable[[int, int], None]) -> None:
    """Does what `on_disk` lacks."""
    if not (folder := Path(name).expanduser()).is_dir():
        folder = _download(name, report)
    if _needs_converting(folder):
        _convert(folder, _place_of_converted(name))


def _needs_converting(folder: Path) -> bool:
    return (folder / WEIGHTS).is_file() and not graph_in(folder)


def _place_of_converted(name: str) -> Path:
    """Weights that are replaced in the owner's folder are converted again."""
    weights = Path(name).expanduser() / WEIGHTS
    version = f"{name} {weights.stat().st_mtime_ns if weights.is_file() else ''}"
    digest = hashlib.sha256(version.encode()).hexdigest()[:12]
    return platformdirs.user_cache_path("lucy") / f"{Path(name).name}-{digest}"


def _convert(folder: Path, target: Path) -> None:
    """In a child process, which gives its memory back. The target appears whole or not at all."""
    draft = Path(f"{target}.draft")
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"):
        if target.is_dir():
            return
        shutil.rmtree(draft, ignore_errors=True)
        (draft / POOLING).parent.mkdir(parents=True)
        for file in (TOKENIZER, *(file for file in _OPTIONAL if (folder / file).is_file())):
            shutil.copyfile(folder / file, draft / file)
        program = Path(__file__).with_name("convert.py")
        command = [sys.executable, "-P", *map(str, [program, folder, draft / "model.onnx"])]
        subprocess.run(command, check=True, capture_output=True)
        for path in draft.rglob("*"):
            flush(path)
        draft.rename(target)


def _download(name: str, report: Callable[[int, int], None]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HfHubHTTPError

    class Reporter(tqdm):  # type: ignore[type-arg]
        def __init__(self, *, total: int | None = None, initial: int = 0, **_: Any) -> None:
            super().__init__(total=total, initial=initial, file=io.StringIO(), mininterval=0.2)

        def display(self, *_: Any, **__: Any) -> None:
            report(int(self.n), int(self.total or 0))

    def fetch(file: str) -> bool:
        try:
            hf_hub_download(name, file, tqdm_class=Reporter)
        except Exception as error:
            cause = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if isinstance(cause, HfHubHTTPError) and cause.response.status_code in (403, 404):
                return False
            raise
        return True

    graph = next((file for file in GRAPHS if fetch(file)), None)
    if graph:
        fetch(f"{graph}_data")
    elif not (fetch(SHAPE) and fetch(WEIGHTS)):
        raise FileNotFoundError("no weights")
    for optional in _OPTIONAL:
        fetch(optional)
    return Path(hf_hub_download(name, TOKENIZER, tqdm_class=Reporter)).parent
