"""Where the embedded model's weights are kept. They are fetched once."""

import re
from pathlib import Path

import platformdirs
from filelock import FileLock

from lucy.errors import LucyError
from lucy.events import Publish
from lucy.settings.schema import EmbeddedSettings


def find_weights(settings: EmbeddedSettings, publish: Publish) -> Path:
    target = place_of_weights(settings)
    if not target.is_file():
        from lucy.model.embedded.download import fetch  # its imports would delay every start

        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                fetch(settings, target, publish)
    # A split file finds its parts by name.
    return target.parent / target.readlink() if target.is_symlink() else target


def place_of_weights(settings: EmbeddedSettings) -> Path:
    local = Path(settings.model).expanduser()
    if local.is_file():
        return local
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", settings.model) or local.suffix == ".gguf":
        raise LucyError(
            f"embedded.model {settings.model!r} is neither a file nor a repository. Name a GGUF "
            "file, or a repository such as owner/name."
        )
    name = re.sub(r"[^\w.-]", "--", f"{settings.model} {settings.file or ''}".strip())
    return platformdirs.user_cache_path("lucy") / f"{name}.gguf"
