"""Choosing a model. No server is contacted but the one that the owner picks."""

import os
from functools import partial

import click

from lucy.cli import output
from lucy.cli.setup.asking import Answers, ask, is_kept, pick, web_address
from lucy.settings.schema import check_settings

_KINDS = [
    "The embedded one: private and free, but small and slow. It needs 3 GB of RAM.",
    "A hosted one, with an API key. Its provider reads what you say.",
    "One that your Ollama serves.",
]


def choose() -> Answers:
    """The `[model]` section."""
    hosted: Answers = {}  # a second try starts from the first
    while kind := pick("Which model should Lucy use?", _KINDS):
        answers = (hosted := _hosted(hosted)) if kind == 1 else _ollama()
        if answers and is_kept(answers, partial(_try, answers)):
            return answers
    return {}


def _hosted(before: Answers) -> Answers:
    click.echo(
        "Name it as litellm does, such as anthropic/claude-haiku-4-5 or openai/gpt-5.4-mini."
    )
    name = ask("Model", before.get("name"))
    # Or a second try would send a private server's key to the provider.
    known = before.get("api_base", "") if name == before.get("name") else ""
    question = "Its address" if known else "Its address, or Enter for the provider's own"
    answers = {
        "name": name,
        "api_base": ask(question, known, read=web_address),
        "api_key": ask("Its key, or Enter if it is in your environment", "", is_secret=True),
    }
    return {key: value for key, value in answers.items() if value}


def _ollama() -> Answers:
    import httpx

    usual = os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    address = ask("Ollama's address", usual, read=web_address)
    try:
        listing = httpx.get(f"{address}/api/tags", timeout=10, trust_env=False).raise_for_status()
        names = [one["name"] for one in listing.json()["models"] if "embed" not in one["name"]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        output.problem(f"No Ollama answers at {address}. Start it with `ollama serve`.")
        return {}
    if not names:
        output.problem(
            "That Ollama has no model to chat with. Get one with `ollama pull qwen3:8b`."
        )
        return {}
    name = names[pick("Which of its models?", names)]
    return {"name": f"ollama_chat/{name}", "api_base": address}


async def _try(answers: Answers) -> str:
    output.note(f"Sending {answers['name']} one tiny request.")
    from lucy.cli.model_checks import try_model

    await try_model(check_settings({"model": answers}))
    return "It answered."
