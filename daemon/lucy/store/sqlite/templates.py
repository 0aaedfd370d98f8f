"""Which agent reads which template, told from the files alone. Every function blocks."""

from typing import Any

from lucy.errors import LucyError
from lucy.home import DEFAULT_AGENT, Home
from lucy.store.sqlite.inspection import state_of


def template_of(home: Home, agent: str) -> str | None:
    return _state(home, agent).get("template")


def is_one_guests(home: Home, agent: str) -> bool:
    return any(map(_state(home, agent).get, ("guest", "template")))


def guests_of(home: Home, name: str) -> list[str]:
    return [agent for agent in home.agents() if template_of(home, agent) == name]


def template_problem(home: Home, name: str) -> str | None:
    """Why that agent cannot be a template."""
    create = "lucy agents create {} --persona TEXT".format
    if name == DEFAULT_AGENT:
        return (
            f"{name} holds your own memory, so it cannot be a template. Make one: {create('NAME')}"
        )
    if not (path := home.agent(name) / "agent.db").exists():
        return f"The template {name} does not exist, so its guests wait. Make it: {create(name)}"
    try:
        state = state_of(path)
    except LucyError as error:
        return str(error)
    if state.get("template"):
        return f"{name} has a template, so it cannot be one. Make one: {create('NAME')}"
    return None


def _state(home: Home, agent: str) -> dict[str, Any]:
    try:
        return state_of(home.agent(agent) / "agent.db")
    except LucyError:  # a damaged agent reads nothing
        return {}
