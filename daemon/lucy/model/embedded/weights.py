"""Find the GGUF file that the settings name, downloading and converting it once."""

import fnmatch
import io
from pathlib import Path
from typing import Any

from filelock import FileLock
from huggingface_hub import hf_hub_download, list_repo_files
from tqdm import tqdm

from lucy.errors import LucyError
from lucy.events import Progress, Publish
from lucy.model.embedded.convert import convert
from lucy.model.embedded.place import place_of_weights
from lucy.settings.schema import EmbeddedSettings

_PREFERRED = ("*q4_k_m*", "*q8_0*", "*")


def find_weights(settings: EmbeddedSettings, publish: Publish) -> Path:
    target = place_of_weights(settings)
    if not target.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _fetch(settings, target, publish)
    # A split file finds its parts by name.
    return target.parent / target.readlink() if target.is_symlink() else target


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
