"""Every word said to a model is a template; one of the same name in the home overrides it."""

import json
from functools import partial
from pathlib import Path

import jinja2

from lucy.errors import LucyError
from lucy.home import shipped


class Prompts:
    def __init__(self, overrides: Path, *, for_guests: bool = False) -> None:
        """A guest's agent looks in guests/ first, since the rest is worded for the owner."""
        self.for_guests = for_guests
        folders = [overrides, shipped("prompts")]
        if for_guests:
            folders = [*(folder / "guests" for folder in folders), *folders]
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters["json"] = partial(json.dumps, ensure_ascii=False)

    def __call__(self, template: str, /, **values: object) -> str:
        try:
            return self._templates.get_template(f"{template}.j2").render(values).strip()
        except (jinja2.TemplateError, UnicodeDecodeError) as error:
            raise LucyError(
                f"The prompt {template}.j2 is broken ({error}). Fix or remove your override."
            ) from error
