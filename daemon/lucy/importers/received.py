"""The process that reads a file which came with a message. It may hang or crash on one."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO

from lucy.importers import formats
from lucy.importers.child import answer_parent
from lucy.importers.contents import File, Json, UnreadableError
from lucy.importers.documents import Paragraph, passages, plain_paragraphs, visible

LONGEST_TEXT = 1_000_000
MOST_MEMORY = 2 * 2**30
MOST_CPU_SECONDS = 120  # should the daemon be killed while it waits


def document(data: bytes, name: str, suffix: str) -> Json:
    """Its passages, each with its place, and what was left out of them."""
    file = File(
        name=name if name.lower().endswith(suffix) else name + suffix,
        size=len(data),
        open=lambda: BytesIO(data),
        source="",
        time=datetime.now(UTC),
        encoding="cp1252",
    )
    found = passages(_at_most(_paragraphs(file), file.notes), file.stem)
    if not (texts := [(one.place, visible(one.text)) for one in found]):
        raise UnreadableError("it holds no text.")
    return {"passages": texts, "notes": file.notes}


def picture(data: bytes, most_pixels: int) -> Json:
    from lucy.importers.pictures import scaled

    jpeg, width, height = scaled(data, most_pixels)
    return {"jpeg": base64.b64encode(jpeg).decode(), "width": width, "height": height}


def _paragraphs(file: File) -> Iterable[Paragraph]:
    if better := formats.SAVE_AS.get(file.suffix):
        raise UnreadableError(f"{file.suffix} files cannot be read. Save it as {better}.")
    if file.suffix in formats.MAIL:
        from lucy.importers.mail import mail_items

        said = ([item.get("speaker"), item["text"]] for item in mail_items(file))
        return plain_paragraphs("\n\n".join(": ".join(filter(None, one)) for one in said))
    if file.suffix in formats.DOCUMENTS:
        return formats.paragraphs(file)
    try:
        return formats.paragraphs(file)
    except UnreadableError:
        raise UnreadableError("files of this kind cannot be read.") from None


def _at_most(paragraphs: Iterable[Paragraph], notes: list[str]) -> Iterator[Paragraph]:
    room = LONGEST_TEXT
    for one in paragraphs:
        yield replace(one, text=one.text[:room])
        if (room := room - len(one.text)) < 0:
            notes.insert(0, f"it has over {LONGEST_TEXT:,} characters. `lucy import` takes more.")
            return


def _answer(data: bytes, about: Json) -> Json:
    return picture(data, **about) if "most_pixels" in about else document(data, **about)


if __name__ == "__main__":
    answer_parent(_answer, memory=MOST_MEMORY, cpu_seconds=MOST_CPU_SECONDS)
