"""Asking the search provider that the owner named: their SearXNG, or any that litellm knows."""

import anyio
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from lucy.model.failures import may_be_billed
from lucy.model.litellm_compat import load_litellm, model_info
from lucy.model.messages import Usage
from lucy.model.profile import Prices
from lucy.model.spend import Pricing, SpendCaps
from lucy.settings.web import SEARXNG, WebSettings
from lucy.store.sqlite.ledger import Charge
from lucy.toolbox.web import WebError
from lucy.toolbox.web.addresses import parse, port_of
from lucy.toolbox.web.fetching import SECONDS, fetch

MOST_RESULTS = 8
UNLISTED_PRICE = 0.015  # dollars a query, which is above every plain search that litellm lists
_ONE_QUERY = Usage(1, 0)  # the ledger counts tokens, so a query stands for one


class Found(BaseModel, from_attributes=True):
    url: str | None = None
    title: str | None = None
    snippet: str | None = Field(None, validation_alias=AliasChoices("snippet", "content"))


class _Answer(BaseModel, from_attributes=True):
    results: list[Found]
    unresponsive_engines: list[object] = []


async def search(settings: WebSettings, query: str, caps: SpendCaps, agent: str) -> list[Found]:
    """Raises CapError if the query could pass a daily cap."""
    key = settings.api_key.get_secret_value() if settings.api_key else None
    if settings.search == SEARXNG:
        answer = await _ask_searxng(settings, key, query)
    else:
        answer = await _ask_litellm(settings, key, query, caps, agent)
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


async def _ask_litellm(
    settings: WebSettings, key: str | None, query: str, caps: SpendCaps, agent: str
) -> _Answer:
    litellm, name = await load_litellm(), settings.search
    known = sorted(one.value for one in litellm.types.utils.SearchProviders)
    if name not in known:
        raise WebError(f"web.search is {name}, which is none of: {', '.join(known)}.")
    async with caps.reserve(agent, "search", _pricing(f"{name}/search"), _ONE_QUERY) as reservation:
        try:
            with anyio.fail_after(SECONDS):
                options = {"api_key": key, "api_base": settings.api_base, "timeout": SECONDS}
                answer = await litellm.asearch(query, name, MOST_RESULTS, **options)
            return _Answer.model_validate(answer)
        except Exception as error:  # its text may quote the key
            if not may_be_billed(error):
                reservation.charge = Charge()
            advice = "Check web.api_key and web.api_base."
            raise WebError(f"{name} failed ({type(error).__name__}). {advice}") from None


def _pricing(name: str) -> Pricing:
    listed = model_info(name)
    for tier in listed.get("tiered_pricing", ()):
        fewest, most = tier["max_results_range"]
        if fewest <= MOST_RESULTS <= most:
            listed = tier
    price = listed.get("input_cost_per_query", UNLISTED_PRICE)
    return Pricing(name, Prices(price, price, 0), hosted=False)
