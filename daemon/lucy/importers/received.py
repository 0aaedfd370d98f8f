"""The process that reads a file from a message or from the page. It may hang or crash on one."""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from io import BytesIO

from lucy.importers import formats, read_file
from lucy.importers.child import answer_parent
from lucy.importers.contents import File, Json, UnreadableError
from lucy.importers.documents import Paragraph, passages, plain_paragraphs, visible
from lucy.importers.exports import begins_an_export

LONGEST_TEXT = 1_000_000
LONGEST_UPLOAD = 50_000_000  # characters, all of which the daemon holds at once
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


def upload(
    data: bytes, name: str, source: str, time: str, encoding: str | None, date_order: str | None
) -> Json:
    """Its `FileContents`, as `lucy import` would read them, or the option that it `needs`."""
    if begins_an_export(data):
        raise UnreadableError("this is a whole agent's export. Restore it with `lucy import`.")
    file = File(
        name=name,
        size=len(data),
        open=lambda: BytesIO(data),
        source=source,
        time=datetime.fromisoformat(time),
        encoding=encoding,
        date_order=date_order,
    )
    try:
        contents = read_file(file)
    except UnreadableError as error:
        if error.needs and b"\0" in data and file.suffix not in (*formats.DOCUMENTS, ".zip"):
            raise UnreadableError(
                "files of this kind cannot be imported. Send a photo or a recording in the chat."
            ) from None
        if error.needs:
            return {"needs": error.needs}
        raise UnreadableError(": ".join(filter(None, [error.place, str(error)]))) from None
    if not (contents.items or contents.blocks):
        raise UnreadableError("it holds no messages or text.")
    if sum(len(item["text"]) for item in contents.items) > LONGEST_UPLOAD:
        raise UnreadableError("it holds too much for one request. Use `lucy import`.")
    blocks = [asdict(block) for block in contents.blocks]
    return vars(contents) | {"blocks": blocks, "notes": contents.notes + file.notes}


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
    if "source" in about:
        return upload(data, **about)
    return picture(data, **about) if "most_pixels" in about else document(data, **about)


if __name__ == "__main__":
    answer_parent(_answer, memory=MOST_MEMORY, cpu_seconds=MOST_CPU_SECONDS)
