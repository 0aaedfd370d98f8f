"""Where the embedded model's weights are kept, whether or not they have been fetched."""

import re
from pathlib import Path

import platformdirs

from lucy.errors import LucyError
from lucy.settings.schema import EmbeddedSettings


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
