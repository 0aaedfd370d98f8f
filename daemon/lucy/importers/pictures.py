"""The copy of a picture that a model is shown: upright, small, and nothing but its pixels."""

from io import BytesIO
from math import sqrt

import pi_heif
from PIL import Image, ImageOps

from lucy.importers.contents import UnreadableError

LONGEST_SIDE = 1568  # providers shrink whatever is longer
SHORTEST_SIDE = 32  # and some refuse a sliver
MOST_DECODED = 120_000_000  # pixels
_FORMATS = ("JPEG", "PNG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "HEIF")


def scaled(data: bytes, most_pixels: int) -> tuple[bytes, int, int]:
    """A JPEG, its width and its height."""
    pi_heif.register_heif_opener()
    Image.init()
    Image.MAX_IMAGE_PIXELS = None  # checked here, once a JPEG has said how small it can be read
    try:
        with Image.open(BytesIO(data), formats=[f for f in _FORMATS if f in Image.OPEN]) as opened:
            opened.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            if opened.width * opened.height > MOST_DECODED:
                raise UnreadableError("it has too many pixels.")
            picture: Image.Image = ImageOps.exif_transpose(opened)
        if picture.mode.startswith("I"):  # 16 bits of grey, which would be clipped to white
            picture = picture.convert("I").point(lambda value: value * (1 / 256))
        width, height = picture.size
        scale = min(1, LONGEST_SIDE / max(width, height), sqrt(most_pixels / (width * height)))
        size = max(1, int(width * scale)), max(1, int(height * scale))
        picture = picture.convert("RGBA").resize(size, Image.Resampling.LANCZOS, reducing_gap=3)
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise UnreadableError("this picture is damaged or cut short.") from None
    # A new canvas has none of the original's metadata, such as where it was taken.
    canvas = Image.new("RGB", (max(size[0], SHORTEST_SIDE), max(size[1], SHORTEST_SIDE)), "white")
    canvas.paste(picture, mask=picture)
    canvas.save(written := BytesIO(), "JPEG", quality=85)
    return written.getvalue(), canvas.width, canvas.height
