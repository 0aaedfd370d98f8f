"""Finds the files of a local embedding model: in a folder, the hub's cache, or the hub."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tqdm import tqdm

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
PROMPTS = "config_sentence_transformers.json"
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
    """The model's folder, if it needs no download."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    from huggingface_hub import try_to_load_from_cache

    # The tokenizer is fetched last, so it vouches for the rest.
    tokenizer = try_to_load_from_cache(name, TOKENIZER)
    if isinstance(tokenizer, str) and graph_in(Path(tokenizer).parent):
        return Path(tokenizer).parent
    return None


def download(name: str, report: Callable[[int, int], None]) -> Path:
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
    if graph is None:
        raise FileNotFoundError("no ONNX file")
    for optional in (f"{graph}_data", POOLING, PROMPTS):
        fetch(optional)
    return Path(hf_hub_download(name, TOKENIZER, tqdm_class=Reporter)).parent
