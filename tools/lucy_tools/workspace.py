"""Files and commands in the agent's own folder, and in those that the owner has granted."""

import os
import re
import stat
from pathlib import Path, PurePosixPath

from lucy import ToolContext, ToolError, tool
from lucy_tools import files

_BOM = "\ufeff"
_NEWLINE = r"(?:\r\n|(?<!\r)\n)"
_HEADING_TOKENS = 20
_DAY = 86400


@tool(repeatable=True)
def read_file(agent: ToolContext, path: str, page: int = 1) -> str:
    """Read what is in a text file in your workspace, such as notes.md or data.csv."""
    text = files.read(*_place(agent, path)).removeprefix(_BOM).replace("\r\n", "\n")
    return _page(agent, text, page) if text else "The file is empty."


@tool
def write_file(agent: ToolContext, path: str, content: str) -> str:
    """Write or save text or code to a file in your workspace, creating or overwriting it."""
    files.write(*_place(agent, path), content)
    return "Written."


@tool
def append_file(agent: ToolContext, path: str, content: str) -> str:
    """Append or add lines to the end of a file in your workspace, keeping what is in it."""
    place = _place(agent, path)
    text = files.read(*place) if files.exists(*place) else ""
    ending = _ending(text)
    lines = re.sub(_NEWLINE, ending, content).removesuffix(ending) + ending
    files.write(*place, text + ("" if not text or text.endswith("\n") else ending) + lines)
    return "Appended."


@tool
def move_file(agent: ToolContext, path: str, to: str) -> str:
    """Move a file to another folder, or rename it. Missing folders are made."""
    if to.endswith("/") or files.is_folder(*_place(agent, to)):
        to = str(PurePosixPath(to, PurePosixPath(path).name))
    files.move(*_place(agent, path), *_place(agent, to))
    return f"Moved to {to}."


@tool
def edit_file(agent: ToolContext, path: str, old_text: str, new_text: str) -> str:
    """Edit a file in your workspace by replacing exact text that occurs once in it."""
    if not old_text:
        raise ToolError("old_text is empty. Quote the text to replace, or use write_file.")
    text = files.read(*_place(agent, path))
    pattern = re.compile(_NEWLINE.join(map(re.escape, re.split(_NEWLINE, old_text))))
    match = pattern.search(text)
    if not match:
        raise ToolError("old_text is not in the file. Read it, and quote it exactly.")
    if pattern.search(text, match.start() + 1):
        raise ToolError("old_text occurs more than once. Quote more of the text around it.")
    new_text = re.sub(_NEWLINE, _ending(text), new_text)
    files.write(*_place(agent, path), text[: match.start()] + new_text + text[match.end() :])
    return "Edited."


@tool(repeatable=True)
def list_files(agent: ToolContext, path: str = ".", page: int = 1) -> str:
    """List the files in a folder of your workspace."""
    lines = [_entry(name, status) for name, status in files.entries(*_place(agent, path))]
    if PurePosixPath(path) in (PurePosixPath(), PurePosixPath("/workspace")):
        lines += [f"{folder}/ (granted)" for folder in agent.folders]
    return _page(agent, "\n".join(lines), page) if lines else "The folder is empty."


@tool(timeout=_DAY)  # the sandbox has its own
async def run_command(agent: ToolContext, command: str) -> str:
    """Run a shell command such as ls or grep, a Python script or a program in your workspace."""
    if not command.strip():
        raise ToolError("command is empty.")
    return await agent.run(command)


def _place(agent: ToolContext, path: str) -> tuple[Path, str]:
    return files.root_of(agent.workspace, agent.folders, path)


def _ending(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def _page(agent: ToolContext, text: str, page: int) -> str:
    page = max(page, 1)
    pages = agent.pages(text, max(20, agent.page_tokens - _HEADING_TOKENS))
    if page > len(pages):
        raise ToolError(f"the last page is {len(pages)}.")
    return f"Page {page} of {len(pages)}:\n{pages[page - 1]}" if len(pages) > 1 else text


def _entry(name: str, status: os.stat_result) -> str:
    name = name if name.isprintable() else repr(name)
    if stat.S_ISDIR(status.st_mode):
        return f"{name}/"
    if stat.S_ISREG(status.st_mode):
        return f"{name} ({status.st_size} bytes)"
    return f"{name} ({'link' if stat.S_ISLNK(status.st_mode) else 'special'})"
