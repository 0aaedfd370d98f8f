import base64
from io import BytesIO

import pytest
from PIL import Image


def upload(name, data):
    data = data.encode() if isinstance(data, str) else data
    return {"name": name, "data": base64.b64encode(data).decode()}


def photo(size=(3000, 2000), colour="red", format="JPEG"):
    """As a phone held upright takes it: on its side, and with its place."""
    exif = Image.Exif()
    exif[0x0112] = 6
    exif.get_ifd(0x8825).update({1: "N", 2: (59.0, 54.0, 0.0)})
    Image.new("RGB", size, colour).save(data := BytesIO(), format, exif=exif)
    return data.getvalue()


@pytest.fixture
def workspace(home):
    return home.agent("main") / "workspace"
