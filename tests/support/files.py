"""Making files to import, and looking at what was read from them."""

from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from lucy.service.methods.importing import Item


def zipped(files):
    with ZipFile(data := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def items(contents):
    """As the daemon would accept them."""
    return [Item(**item) for item in contents.items]


def texts(contents):
    return [item.text for item in items(contents)]


def placed(contents):
    return [(item.source_id, item.text) for item in items(contents)]


def fingerprints(contents):
    return [item.fingerprint for item in items(contents)]
