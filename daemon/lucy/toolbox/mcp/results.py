"""A server's result as the text that the model reads."""

import json

from mcp import types

from lucy.prompts import Prompts

MAX_CHARACTERS = 200_000


def as_text(result: types.CallToolResult, prompts: Prompts) -> str:
    parts = [_part(block, prompts) for block in result.content]
    # Servers are meant to repeat structured content as text, so it is seldom needed.
    has_text = any(isinstance(b, types.TextContent) and b.text for b in result.content)
    if result.structured_content is not None and not has_text:
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(filter(None, parts))
    if len(text) > MAX_CHARACTERS:
        return prompts("mcp/cut", text=text[:MAX_CHARACTERS], more=len(text) - MAX_CHARACTERS)
    return text


def _part(block: types.ContentBlock, prompts: Prompts) -> str:
    match block:
        case types.TextContent():
            return block.text
        case types.ImageContent() | types.AudioContent():
            return prompts("mcp/media", kind=block.type, format=block.mime_type)
        case types.ResourceLink():
            return prompts("mcp/link", link=block, uri=_short(block.uri))
        case types.EmbeddedResource(resource=resource):
            text = resource.text if isinstance(resource, types.TextResourceContents) else None
            uri = _short(resource.uri)
            return prompts("mcp/resource", uri=uri, format=resource.mime_type, text=text)


def _short(uri: str) -> str:
    return uri.partition(",")[0] if uri.startswith("data:") else uri
