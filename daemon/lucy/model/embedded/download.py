"""Download the model that the settings name, and convert it if it is no GGUF file."""

import fnmatch
import io
import shutil
from pathlib import Path
from typing import Any

from huggingface_hub import RepoFile, hf_hub_download, list_repo_tree, try_to_load_from_cache
from tqdm import tqdm

from lucy.errors import LucyError
from lucy.events import Progress, Publish
from lucy.model.embedded.convert import convert, family_of
from lucy.settings.schema import EmbeddedSettings

_PREFERRED = ("*q4_k_m*", "*q8_0*", "*")

Sizes = dict[str, int]  # a repository's files, and their bytes


def fetch(settings: EmbeddedSettings, target: Path, publish: Publish) -> None:
    listed = list_repo_tree(settings.model, recursive=True)
    files = dict(sorted((one.path, one.size) for one in listed if isinstance(one, RepoFile)))
    if wanted := _choose_gguf(list(files), settings):
        target.unlink(missing_ok=True)  # a link left dangling by a cleaned hub cache
        target.symlink_to(_download(settings.model, {n: files[n] for n in wanted}, publish))
        return
    if "config.json" not in files or "tokenizer.json" not in files:
        raise LucyError(f"{settings.model} holds no GGUF file. Name a repository that does.")
    needed = {
        name: size
        for name, size in files.items()
        if "/" not in name and name.endswith((".json", ".txt", ".safetensors"))
    }
    scratch, partial = target.with_suffix(".download"), target.with_suffix(".partial")
    source = _in_hub_cache(settings.model, needed)
    source = source or _download_checkpoint(settings.model, needed, scratch, publish)
    label = "Converting the model (once)"
    convert(
        source, partial, lambda done, total: publish(Progress(label, done, total, done == total))
    )
    partial.replace(target)
    shutil.rmtree(scratch, ignore_errors=True)


def _choose_gguf(files: list[str], settings: EmbeddedSettings) -> list[str]:
    """The chosen file, followed by its other parts if it is split."""
    ggufs = [name for name in files if name.endswith(".gguf") and "mmproj" not in name]
    for pattern in [settings.file.lower()] if settings.file else _PREFERRED:
        if matches := [name for name in ggufs if fnmatch.fnmatch(name.lower(), pattern)]:
            return fnmatch.filter(ggufs, matches[0].replace("-00001-of-", "-*-of-"))
    if settings.file:
        raise LucyError(f"{settings.model} has no {settings.file}. Fix embedded.file.")
    return []


def _in_hub_cache(repository: str, files: Sizes) -> Path | None:
    """A checkpoint that the owner already has is read where it is, and left there."""
    paths = [try_to_load_from_cache(repository, name) for name in files]
    return Path(str(paths[0])).parent if all(isinstance(path, str) for path in paths) else None


def _download_checkpoint(repository: str, files: Sizes, folder: Path, publish: Publish) -> Path:
    """Into a folder of its own, so that all of it can be deleted once it is converted."""
    for name in ("config.json", "tokenizer.json"):
        hf_hub_download(repository, name, local_dir=folder)
    family_of(folder)  # refuses before the gigabytes, not after them
    held = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    # No converted file is over half the size of its checkpoint, and it is written twice.
    needed, free = 2 * sum(files.values()) - held, shutil.disk_usage(folder).free
    if needed > free:
        raise LucyError(
            f"Fetching {repository} needs {_size(needed)} in {folder.parent} for a while, and "
            f"{_size(free)} is free. Make room, or set model.name."
        )
    return _download(repository, files, publish, folder).parent


def _download(repository: str, files: Sizes, publish: Publish, folder: Path | None = None) -> Path:
    total, done = sum(files.values()), 0
    label = f"Downloading {repository} ({_size(total)})"

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options.pop("name", None)
            options.update(file=io.StringIO(), disable=False)
            super().__init__(**options)

        def display(self, *_: Any, **__: Any) -> None:
            publish(Progress(label, min(done + int(self.n), total), total))

    publish(Progress(label, 0, total))
    paths = []
    for name, size in files.items():
        paths.append(hf_hub_download(repository, name, local_dir=folder, tqdm_class=Bar))
        done += size
    publish(Progress(label, finished=True))
    return Path(paths[0])


def _size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
