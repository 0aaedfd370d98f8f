"""How many tokens a picture takes. Providers count differently, so each rule errs upwards."""

import re
from math import ceil

from lucy.model.messages import Picture
from lucy.model.profile import Profile

FRAMING = 40  # around a picture, or for the note that stands in its place


def picture_tokens(profile: Profile, picture: Picture) -> int:
    if not profile.vision:
        return FRAMING
    name, width, height = profile.name.lower(), picture.width, picture.height

    def patches(side: int) -> int:
        return ceil(width / side) * ceil(height / side)

    if "gemini" in name:  # a flat rate from version 3 on, and before that tiles
        tile = min(max(min(width, height) * 2 // 3, 256), 768)
        return FRAMING + max(1120, 258 * patches(tile))
    if re.search(r"gpt-(?!oss)|\bo[134]\b", name):  # some count tiles, and others patches
        factor = 2.46 if "nano" in name else 1.72 if "mini" in name else 1.2
        return FRAMING + max(85 + 170 * _tiles(picture), ceil(patches(32) * factor))
    if re.search(r"pixtral|mistral", name):
        return FRAMING + patches(16) + height // 16
    return FRAMING + max(256, patches(28), ceil(width * height / 750))


def surcharge(profile: Profile, picture: Picture) -> int:
    """Tokens that are billed, though they take no room. This model bills 33 for each."""
    return 2833 + 5667 * _tiles(picture) if "gpt-4o-mini" in profile.name else 0


def _tiles(picture: Picture) -> int:
    """OpenAI shrinks the shorter side to 768, and covers the result with squares of 512."""
    scale = min(1, 768 / max(1, min(picture.width, picture.height)))
    return ceil(picture.width * scale / 512) * ceil(picture.height * scale / 512)
