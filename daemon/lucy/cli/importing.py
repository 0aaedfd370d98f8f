from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.options import PATH, json_option
from lucy.client import Json
from lucy.errors import InvalidInputError


def _known_encoding(_: click.Context, __: click.Parameter, name: str | None) -> str | None:
    from lucy.importers.contents import codec

    if name is not None and not codec(name):
        raise click.BadParameter(f"{name!r} is unknown. Give one such as windows-1252 or gbk.")
    return name


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--facts", is_flag=True, help="Read new messages for facts. This spends model calls.")
@click.option("--forgotten", is_flag=True, help="Bring back what `lucy forget` erased of them.")
@click.option(
    "--encoding",
    metavar="NAME",
    callback=_known_encoding,
    help="For text that is not UTF-8 and does not say what it is, such as windows-1252.",
)
@click.option(
    "--date-order",
    type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
    help="For a WhatsApp chat whose dates can be read in more than one order.",
)
@json_option
def import_files(
    paths: tuple[Path, ...],
    facts: bool,
    forgotten: bool,
    encoding: str | None,
    date_order: str | None,
) -> None:
    """Add files and folders to the agent's memory.

    Takes text, Markdown, HTML, PDF, Word, Excel, PowerPoint, EPUB and CSV documents; mail, as .eml
    or mbox; WhatsApp, Slack, Telegram, ChatGPT and Claude exports; transcripts, as JSON Lines of
    {id?, thread?, time?, speaker, text}; Letta .af agents; and the files of `lucy export`. Nothing
    is added twice, and a changed document replaces its old self. A file that cannot be read is
    skipped whole. Returns once all is searchable.

    $ lucy import ~/notes manual.pdf
    $ lucy import --facts chatgpt-export.zip
    $ lucy import --agent work meetings/*.jsonl
    """
    from lucy.cli.importer import Importer
    from lucy.importers import read

    reports, failures = [], list[str]()
    with ExitStack() as stack:
        reader = partial(read, encoding=encoding, date_order=date_order)
        importer = Importer(stack, reader, facts=facts, forgotten=forgotten)
        for path, named in _files(paths, failures):
            try:
                report = importer.take(path, named=named)
            except InvalidInputError as error:
                _fail(str(error), failures)
                continue
            if report:
                reports.append({"file": str(path)} | report)
                if not output.wants_json():
                    output.result(f"{path}: {_summary(report)}")
    output.shown_as_json({"files": reports})
    if failures:
        raise click.exceptions.Exit(1)


def _files(paths: tuple[Path, ...], failures: list[str]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named on the command line or found in a folder."""
    from lucy.importers.folders import list_folder

    for path in paths:
        if not path.is_dir():
            yield path, True
            continue
        listing = list_folder(path)
        for error in listing.errors:
            _fail(f"{error.filename}: {error.strerror}.", failures)
        if passed := listing.passed_over.most_common():
            kinds = [f"{count:,} {reason}" for reason, count in passed[:8]]
            kinds += [f"{sum(count for _, count in passed[8:]):,} more"] if passed[8:] else []
            output.note(f"{path}: passed over {', '.join(kinds)}.")
        if not listing.files:
            output.note(f"{path} holds nothing to import.")
        yield from ((file, False) for file in listing.files)


def _fail(reason: str, failures: list[str]) -> None:
    failures.append(reason)
    output.problem(reason)


def _summary(report: Json) -> str:
    nouns = ("message", "passage", "block", "episode", "lesson")
    counts = [output.counted(report[f"{noun}s"], noun) for noun in nouns if f"{noun}s" in report]
    parts = [f"{', '.join(counts) or 'nothing'} {'restored' if 'restored' in report else 'added'}"]
    if report["known"]:
        parts.append(f"{report['known']:,} already known")
    if report.get("removed"):
        parts.append(f"{report['removed']:,} outdated removed")
    if report.get("forgotten"):
        parts.append(f"forgotten text left out of {report['forgotten']:,} (see --forgotten)")
    return ", ".join(parts)
