"""The pictures in a request: the shape that each provider demands, and what it counts for one."""

import base64
import re
from io import BytesIO
from math import ceil

from PIL import Image

from tests.support.strict import RefusalError

_DATA_URL = re.compile(r"data:(image/\w+);base64,(.*)", re.DOTALL)


def found_in(sent, path):
    found = []
    for message in sent.get("messages") or sent.get("contents") or sent.get("input"):
        parts = message.get("content") or message.get("parts")
        own = [_read(part, path) for part in parts] if isinstance(parts, list) else []
        own += [_opened(None, data) for data in message.get("images") or ()]  # Ollama's
        if any(own) and message["role"] != "user":
            raise RefusalError("Image URLs are only allowed for messages with role 'user'.")
        found += filter(None, own)
    return found


def tokens(picture, sent, path):
    width, height = picture.size
    if "/v1/messages" in path:
        return ceil(width * height / 750)
    if ":streamGenerateContent" in path:
        tile = min(max(min(width, height) / 1.5, 256), 768)
        return 258 * (1 if max(width, height) <= 384 else ceil(width / tile) * ceil(height / tile))
    if "gpt-" in sent["model"]:
        scale = min(1, 768 / min(width, height))
        return 85 + 170 * ceil(width * scale / 512) * ceil(height * scale / 512)
    return ceil(width / 28) * ceil(height / 28)


def _read(part, path):
    if ":streamGenerateContent" in path:
        inline = part.get("inline_data") or part.get("inlineData")
        return inline and _opened(inline.get("mime_type") or inline["mimeType"], inline["data"])
    if "image" not in part["type"]:
        return None
    if "/v1/messages" in path:
        if part["type"] != "image" or part["source"]["type"] != "base64":
            raise RefusalError("An image block needs a base64 source.")
        return _opened(part["source"]["media_type"], part["source"]["data"])
    is_responses = "/responses" in path
    if part["type"] != ("input_image" if is_responses else "image_url"):
        raise RefusalError(f"Invalid value: '{part['type']}'.")
    url = part["image_url"] if is_responses else part["image_url"]["url"]
    if not (isinstance(url, str) and (inline := _DATA_URL.fullmatch(url))):
        raise RefusalError("Invalid image URL.")
    return _opened(*inline.groups())


def _opened(media_type, data):
    if len(data) > 5 << 20:
        raise RefusalError("image exceeds 5 MB maximum")
    picture = Image.open(BytesIO(base64.b64decode(data, validate=True)))
    if picture.format not in ("JPEG", "PNG", "WEBP") or max(picture.size) > 2000:
        raise RefusalError("The image's format or size is not supported.")
    if media_type not in (None, picture.get_format_mimetype()):
        raise RefusalError("Image does not match the provided media type.")
    return picture
