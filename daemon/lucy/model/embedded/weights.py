"""Find the GGUF file that the settings name, downloading and converting it once."""

import fnmatch
import io
import re
from pathlib import Path
from typing import Any

import platformdirs
from filelock import FileLock
from huggingface_hub import hf_hub_download, list_repo_files
from tqdm import tqdm

from lucy.errors import LucyError
from lucy.events import Progress, Publish
from lucy.model.embedded.convert import convert
from lucy.settings.schema import EmbeddedSettings

_PREFERRED = ("*q4_k_m*", "*q8_0*", "*")


def find_weights(settings: EmbeddedSettings, publish: Publish) -> Path:
    local = Path(settings.model).expanduser()
    if local.is_file():
        return local
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", settings.model) or local.suffix == ".gguf":
        raise LucyError(f"embedded.model {settings.model!r} is neither a file nor a repository.")
    cache = platformdirs.user_cache_path("lucy", ensure_exists=True)
    target = cache / (
        re.sub(r"[^\w.-]", "--", f"{settings.model} {settings.file or ''}".strip()) + ".gguf"
    )
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            _fetch(settings, target, publish)
    return (
        target.readlink() if target.is_symlink() else target
    )  # split files find their parts by name


def _fetch(settings: EmbeddedSettings, target: Path, publish: Publish) -> None:
    files = sorted(list_repo_files(settings.model))
    if wanted := _choose_gguf(files, settings):
        target.unlink(missing_ok=True)  # a link left dangling by a cleaned hub cache
        target.symlink_to(_download(settings.model, wanted, publish))
        return
    needed = [f for f in files if "/" not in f and f.endswith((".json", ".txt", ".safetensors"))]
    if "config.json" not in needed:
        raise LucyError(f"{settings.model} holds no GGUF file. Name a repository that does.")
    source = _download(settings.model, needed, publish).parent
    label = "Converting the model (once)"
    partial = target.with_suffix(".partial")
    convert(
        source, partial, lambda done, total: publish(Progress(label, done, total, done == total))
    )
    partial.replace(target)


def _choose_gguf(files: list[str], settings: EmbeddedSettings) -> list[str]:
    """The chosen file, followed by its other parts if it is split."""
    ggufs = [name for name in files if name.endswith(".gguf") and "mmproj" not in name]
    for pattern in [settings.file.lower()] if settings.file else _PREFERRED:
        if matches := [name for name in ggufs if fnmatch.fnmatch(name.lower(), pattern)]:
            return fnmatch.filter(ggufs, matches[0].replace("-00001-of-", "-*-of-"))
    if settings.file:
        raise LucyError(f"{settings.model} has no {settings.file}. Fix embedded.file.")
    return []


def _download(repository: str, names: list[str], publish: Publish) -> Path:
    label = f"Downloading {repository}"

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(**options)

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and self.total > 10_000_000:
                publish(Progress(label, int(self.n), int(self.total)))

    paths = [hf_hub_download(repository, name, tqdm_class=Bar) for name in names]
    publish(Progress(label, finished=True))
    return Path(paths[0])
