"""The models that the docs name, against litellm's list."""

import re
import tomllib
from datetime import datetime, timedelta

from lucy.model.profile import is_listed, retirement
from tests.docs.references import ROOT

HOSTED = "anthropic|openai|azure|gemini|vertex_ai|deepseek|openrouter|groq|mistral|xai|voyage"
NAME = re.compile(rf"(?<![\w./-])(?:{HOSTED})/[\w./:-]*\w")
MADE_UP = {"openai/my-model"}
ON_THE_HUB = {"openai/whisper-small", "openai/whisper-base"}  # these run locally


def test_every_hosted_model_named_is_listed_and_far_from_retirement():
    """Judged on the day that the dependencies are pinned to, so that time alone cannot fail it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    pinned = datetime.fromisoformat(project["tool"]["uv"]["exclude-newer"]).date()
    patterns = ("README.md", "docs/**/*.md", "config/*.*", "daemon/lucy/cli/**/*.py")
    texts = [path.read_text() for pattern in patterns for path in ROOT.glob(pattern)]
    names = {name for text in texts for name in NAME.findall(text)} - MADE_UP - ON_THE_HUB
    assert len(names) >= 3
    assert not [name for name in names if not is_listed(name)]
    soon = pinned + timedelta(days=90)
    assert not {name: day for name in names if (day := retirement(name)) and day < soon}
