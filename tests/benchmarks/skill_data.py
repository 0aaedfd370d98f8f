"""1,000 skills and 200 tools, with requests that each call for one of them.

A model wrote the tables and the requests, so they are model-labelled. The requests were written
before any ranking was run on them. Each target has near neighbours: the other tasks of its field,
and the same task in other fields or for other products.
"""

import tomllib
from pathlib import Path

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def _expand(groups, joiner):
    """Every task of a group, for each of its subjects."""
    return [
        (f"{key}{joiner}{task}", description.format(subject))
        for group in groups
        for key, subject in group["subjects"].items()
        for task, description in group["tasks"].items()
    ]


SKILLS = _expand(_DATA["skills"], "-")
TOOLS = _expand(_DATA["tools"], "_")
SKILL_REQUESTS = [(text, name) for name, text in _DATA["skill_requests"].items()]
TOOL_REQUESTS = [(text, name) for name, text in _DATA["tool_requests"].items()]
