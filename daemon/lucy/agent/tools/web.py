"""Reading pages and searching. What they bring is a stranger's text, and is marked as that."""

from dataclasses import dataclass
from datetime import datetime

import httpx
from anyio.to_thread import run_sync

from lucy.agent.call_context import CallContext
from lucy.agent.people import without_notes
from lucy.errors import LucyError
from lucy.importers.contents import digest
from lucy.importers.documents import passages, plain_paragraphs
from lucy.memory.search.query import clean, read_query
from lucy.model import tokens
from lucy.model.failures import CapError
from lucy.settings.web import WebSettings
from lucy.store.rows import Record
from lucy.store.sqlite.keywords import Shortlist
from lucy.tool_api import ToolError, tool
from lucy.toolbox.bound_tool import BoundTool, BrokenToolError
from lucy.toolbox.functions import bind_tool
from lucy.toolbox.web import WebError
from lucy.toolbox.web.addresses import parse
from lucy.toolbox.web.fetching import fetch
from lucy.toolbox.web.reading import text_of
from lucy.toolbox.web.searching import search

MOST_HELD = 16  # documents, for their later pages
SMALL_PAGE = 450  # tokens, for a model that reads a dozen a second
LONGEST_PAGE = 6000
LONGEST_SNIPPET = 80
_SHORTEST_PAGE = 50


@dataclass(frozen=True)
class _Document:
    url: str  # after any redirects
    time: datetime
    text: str
    pages: list[str]


def web_tools(settings: WebSettings) -> list[BoundTool]:
    """Those that the owner has switched on."""
    held: dict[tuple[str, str, httpx.URL], _Document] = {}

    @tool(repeatable=True, timeout=120)
    async def read_url(
        agent: CallContext, url: str, page: int = 1, about: str = "", archive: bool = False
    ) -> str:
        """Read a web page or PDF as it is now. about: go to the page with these words. archive:
        keep all of it in your archive. An address that you compose may need approval."""
        try:
            key = (agent.deps.name, agent.rights.source, address := parse(url))
            if page <= 1:
                held.pop(key, None)
                held[key] = await _download(agent, address)
        except WebError as error:
            raise ToolError(f"the address was not read: {error}") from None
        if not (document := held.get(key)):
            raise ToolError("read page 1 first, so that the pages are of one version.")
        while len(held) > MOST_HELD:
            del held[next(iter(held))]
        if page > len(document.pages):
            raise ToolError(f"the last page is {len(document.pages)}.")
        if archive:
            agent.archive_document(_passages(agent, document))
        if page <= 1:
            page = _best_page(agent, document, about)
        agent.has_read_web = True
        return _shown(agent, address, document, page, archived=archive)

    offered = [(read_url, settings.read), (web_search, settings.search)]
    return [bind_tool(one, "web") for one, is_on in offered if is_on]


@tool(repeatable=True)
async def web_search(agent: CallContext, query: str) -> str:
    """Search the web for news, facts or pages. The query leaves this machine."""
    if not query.strip():
        raise ToolError("query is empty.")
    deps = agent.deps
    try:
        found = await search(deps.settings.web, query, deps.caps, deps.name)
    except CapError as capped:
        raise ToolError(f"nothing was searched. {capped}") from None
    except LucyError as error:
        raise BrokenToolError(str(error)) from None
    agent.has_read_web = bool(found)
    results = (
        deps.prompts("web/result", title=_brief(r.title), url=r.url, snippet=_brief(r.snippet))
        for r in found
    )
    room = _page_tokens(agent) - tokens.count(deps.prompts("web/results", lines=[""]))
    lines = [without_notes(one) for one in results if tokens.count(one) < room]
    return deps.prompts("web/results", lines=tokens.within(room, lines))


async def _download(agent: CallContext, url: httpx.URL) -> _Document:
    """Private addresses are listed for the owner, and not for whoever else may use the tool."""
    deps = agent.deps
    allow = deps.settings.web.allow if deps.is_owners_turn(agent.rights.source) else ()
    fetched = await fetch(url, allow)
    text = without_notes(await text_of(fetched, links=not deps.budget.small))
    now = deps.memory.clock()
    frame = _shown(agent, url, _Document(fetched.url, now, "", [" "] * 1000), 999, archived=True)
    room = max(_SHORTEST_PAGE, _page_tokens(agent) - tokens.count(frame) - 8)
    return _Document(fetched.url, now, text, await run_sync(_pages, text, room))


def _pages(text: str, room: int) -> list[str]:
    """Cut between lines or words where it can be, since half an address is of no use."""
    pages, at = [], 0
    while at < len(text):
        page = tokens.clip(text[at : at + 8 * room], room) or text[at]
        if at + len(page) < len(text):
            cuts = (page.rfind("\n", len(page) // 2), page.rfind(" ", len(page) // 8))
            page = page[: next((cut + 1 for cut in cuts if cut > 0), None)]
        pages.append(page)
        at += len(page)
    return pages or [""]


def _page_tokens(agent: CallContext) -> int:
    return min(agent.page_tokens, SMALL_PAGE if agent.deps.budget.small else LONGEST_PAGE)


def _best_page(agent: CallContext, document: _Document, about: str) -> int:
    if not about.strip() or len(document.pages) == 1:
        return 1
    terms = read_query(clean(about), agent.deps.memory.clock(), ()).terms
    scores = Shortlist(document.pages).scores(terms)
    return max(sorted(scores), key=scores.__getitem__, default=0) + 1


def _shown(
    agent: CallContext, asked: httpx.URL, document: _Document, page: int, *, archived: bool
) -> str:
    """It has no time in it, so a page that has not changed gives the same result."""
    return agent.deps.prompts(
        "web/page",
        asked=str(asked),
        url=document.url,
        text=document.pages[page - 1].strip(),
        page=page,
        pages=len(document.pages),
        archived=archived,
    )


def _passages(agent: CallContext, document: _Document) -> list[Record]:
    url, version = document.url, digest(document.url, document.text)
    host = httpx.URL(url).host
    return [
        Record(
            kind="document",
            text=agent.deps.prompts("web/passage", host=host, text=one.text),
            fingerprint=f"{version}:{number}",
            source_id=one.place,
            source=url,
            thread=url,
            time=document.time,
        )
        for number, one in enumerate(passages(plain_paragraphs(document.text)))
    ]


def _brief(text: str | None) -> str:
    return tokens.clip(" ".join((text or "").split()), LONGEST_SNIPPET)
