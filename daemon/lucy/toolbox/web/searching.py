"""Asking the search provider that the owner named: their SearXNG, or any that litellm knows."""

import anyio
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from lucy.model.litellm_compat import load_litellm
from lucy.settings.web import SEARXNG, WebSettings
from lucy.toolbox.web import WebError
from lucy.toolbox.web.addresses import parse, port_of
from lucy.toolbox.web.fetching import SECONDS, fetch

MOST_RESULTS = 8


class Found(BaseModel, from_attributes=True):
    url: str | None = None
    title: str | None = None
    snippet: str | None = Field(None, validation_alias=AliasChoices("snippet", "content"))


class _Answer(BaseModel, from_attributes=True):
    results: list[Found]
    unresponsive_engines: list[object] = []


async def search(settings: WebSettings, query: str) -> list[Found]:
    key = settings.api_key.get_secret_value() if settings.api_key else None
    ask = _ask_searxng if settings.search == SEARXNG else _ask_litellm
    answer = await ask(settings, key, query)
    if answer.unresponsive_engines and not answer.results:
        raise WebError("SearXNG's engines did not answer, so nothing was searched.")
    return [one for one in answer.results if one.url][:MOST_RESULTS]


async def _ask_searxng(settings: WebSettings, key: str | None, query: str) -> _Answer:
    base = parse(settings.api_base or "")
    path = f"{base.path.rstrip('/').removesuffix('/search')}/search"
    url = base.copy_with(path=path).copy_merge_params({"q": query, "format": "json"})
    host = f"[{url.host}]" if ":" in url.host else url.raw_host.decode()
    headers = {"Authorization": f"Bearer {key}"} if key else None
    try:
        fetched = await fetch(url, [f"{host}:{port_of(url)}"], headers)
        return _Answer.model_validate_json(fetched.data)
    except (WebError, ValidationError) as error:
        reason = error if isinstance(error, WebError) else "its answer is not a list of results."
        raise WebError(
            f"SearXNG failed: {reason} Check web.api_base, and that its settings.yml lists json "
            "under search.formats."
        ) from None


async def _ask_litellm(settings: WebSettings, key: str | None, query: str) -> _Answer:
    litellm, name = await load_litellm(), settings.search
    known = sorted(one.value for one in litellm.types.utils.SearchProviders)
    if name not in known:
        raise WebError(f"web.search is {name}, which is none of: {', '.join(known)}.")
    try:
        with anyio.fail_after(SECONDS):
            answer = await litellm.asearch(
                query, name, MOST_RESULTS, api_key=key, api_base=settings.api_base, timeout=SECONDS
            )
        return _Answer.model_validate(answer)
    except Exception as error:  # its text may quote the key
        reason = type(error).__name__
        raise WebError(f"{name} failed ({reason}). Check web.api_key and web.api_base.") from None
