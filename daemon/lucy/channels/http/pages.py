"""The web page. Its files hold nobody's data, so they alone need no token; it then brings one."""

import re
from base64 import b64encode
from functools import partial
from hashlib import sha256
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from lucy.channels.http.responses import refusal
from lucy.channels.http.tokens import Tokens

_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_FOLDER = Path(__file__).with_name("page")
_FILES = {"/": _FOLDER / "index.html"} | {
    f"/page/{file.relative_to(_FOLDER)}": file
    for file in _FOLDER.rglob("*")
    if file.suffix in _TYPES
}
# An import map can only be inline, so the policy admits that one script by its digest.
[_IMPORT_MAP] = re.findall(rb'"importmap">(.*?)</script>', _FILES["/"].read_bytes())
_HEADERS = {
    # With trusted types required and no policy, no script can turn a string into markup.
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        f"script-src 'self' 'sha256-{b64encode(sha256(_IMPORT_MAP).digest()).decode()}'; "
        "img-src 'self' blob:; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
PATHS = {*_FILES, "/page/ticket"}


def routes(tokens: Tokens) -> list[Route]:
    files = [Route(path, partial(_send, file)) for path, file in _FILES.items()]
    return [*files, Route("/page/ticket", partial(_redeem, tokens), methods=["POST"])]


async def _send(file: Path, _: Request) -> Response:
    return Response(file.read_bytes(), headers=_HEADERS, media_type=_TYPES[file.suffix])


async def _redeem(tokens: Tokens, request: Request) -> Response:
    offered = request.headers.get("authorization", "").removeprefix("Bearer ")
    if not (tokens.redeem(offered) or tokens.is_owners(offered)):
        return refusal(401, "That link has been used, or has expired. Run `lucy web` again.")
    return JSONResponse({"token": tokens.page}, headers={"Cache-Control": "no-store"})
