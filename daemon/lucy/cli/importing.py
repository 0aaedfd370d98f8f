from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.options import PATH, json_option
from lucy.client import Json
from lucy.errors import InvalidInputError


@click.command("import")
@click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--facts", is_flag=True, help="Read new messages for facts. This spends model calls.")
@click.option("--forgotten", is_flag=True, help="Bring back what `lucy forget` erased of them.")
@json_option
def import_files(paths: tuple[Path, ...], facts: bool, forgotten: bool) -> None:
    """Add files and folders to the agent's memory.

    Takes text, Markdown, HTML and PDF documents; transcripts, as JSON Lines of {id?, thread?,
    time?, speaker, text}; ChatGPT and Claude data exports; Letta .af agents; and the files of
    `lucy export`. Nothing is added twice, and a changed document replaces its old self. A file
    that cannot be read is skipped whole. Returns once all is searchable.

    $ lucy import ~/notes manual.pdf
    $ lucy import --facts chatgpt-export.zip
    $ lucy import --agent work meetings/*.jsonl
    """
    from lucy.cli.importer import Importer

    reports, failures = [], list[str]()
    with ExitStack() as stack:
        importer = Importer(stack, facts=facts, forgotten=forgotten)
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
