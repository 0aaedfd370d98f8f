"""Reading a skill, and writing the agent's own."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

from lucy.agent.call_context import CallContext
from lucy.agent.context.budget import TokenBudget
from lucy.errors import InvalidInputError
from lucy.model import tokens
from lucy.tool_api import ToolError, tool

MOST_FILES = 30
_FOOTER_TOKENS = 30


@tool(repeatable=True)
async def skill_view(agent: CallContext, name: str, file: str | None = None, page: int = 1) -> str:
    """Read a skill's instructions, or one of its files."""
    deps, skills = agent.deps, agent.deps.memory.skills
    with _refusals():
        skill = skills.get(name)
        text = skills.read(skill.name, file or None)
        files = [] if file else skills.files(skill.name)
    agent.has_read_template |= skill.origin == "template"
    place = files and await deps.sandbox.place(skill.name, skill.folder)
    may_run = any(one.name == "run_command" for one in deps.permitted(agent.rights.source))
    if deps.is_guests and not may_run:  # without a sandbox, it is a path in the owner's home
        place = ""
    whole = deps.prompts("results/skill", text=text, files=files, most=MOST_FILES, place=place)
    pages = skill_pages(deps.budget, whole)
    if not 1 <= page <= len(pages):
        raise ToolError(f"it has {len(pages)} pages.")
    return deps.prompts("results/page", text=pages[page - 1], page=page, pages=len(pages))


@tool(repeatable=True)
async def skill_manage(
    agent: CallContext,
    action: Literal["create", "patch", "write_file"],
    name: str,
    description: str = "",
    content: str = "",
    old_content: str = "",
    file: str | None = None,
) -> str:
    """Save a procedure as a skill of your own, or improve one. create takes a description and
    content; patch replaces old_content with content; write_file adds a script or reference."""
    skills = agent.deps.memory.skills
    with _refusals():
        if action == "create":
            draft = skills.draft_create(name, description, content)
        elif action == "patch":
            draft = skills.draft_patch(name, old_content, content, file or None)
        else:
            draft = skills.draft_file(name, file or "", content)
    agent.save_skill(draft)
    return "Saved."


def skill_pages(budget: TokenBudget, text: str) -> list[str]:
    return list(tokens.pages(text, max(20, budget.message - _FOOTER_TOKENS))) or [""]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        raise ToolError(str(error)) from None
