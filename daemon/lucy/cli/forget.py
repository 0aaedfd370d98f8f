import sys
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import ID, confirm, json_option
from lucy.client import Client, Json


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--id", type=ID, help="One item, by the id that search shows.")
@click.option(
    "--source", metavar="PATH", help="Everything from a file or folder, imported or sent."
)
@click.option("--all-agents", is_flag=True, help="In every agent of the home.")
@click.option("--parts", is_flag=True, help="Also where the text is only part of a word.")
@click.option("--doubtful", is_flag=True, help="Also what is listed as perhaps derived from it.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
@json_option
def forget(
    words: tuple[str, ...], id: int | None, source: str | None, yes: bool, **reach: bool
) -> None:
    """Erase something from memory and from disk, for good.

    It shows the sentences that hold the text as whole words, in any letter case, and what was
    derived from them, and asks. Afterwards it searches every file of the home. TEXT may be "-" for
    stdin, which keeps it out of your shell's history.

    $ lucy forget "12 Elm Street"
    $ lucy forget --id 204
    $ lucy forget --source notes/diary.md --yes
    """
    text = sys.stdin.read().strip() if words == ("-",) else " ".join(words) or None
    if [text, id, source].count(None) != 2:
        raise click.UsageError("Give exactly one of TEXT (not blank), --id and --source.")
    if source and Path(source).exists():
        source = str(Path(source).resolve())
    client, _ = connect()
    target = {"text": text, "id": id, "source": source, **reach}
    if not yes:
        outcome = client.call("forget", **target)
        output.show(outcome, "\n".join(_preview(outcome)))
        if not _found(outcome):
            return
        confirm("Erase this for good?", "Nothing was erased. To erase it")
    outcome = client.call("forget", erase=True, **target)
    output.show(outcome, "\n".join(_report(outcome)))


class Forgetting:
    """Chat's /forget: with a text it previews, and with "yes" it erases what it last previewed."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._previewed = ""

    def __call__(self, text: str) -> list[str]:
        previewed, self._previewed = self._previewed, ""
        if text.lower() == "yes" and previewed:
            return _report(self._client.call("forget", text=previewed, erase=True))
        if text.lower() in ("", "yes"):
            return ["Say what to forget: /forget TEXT"]
        outcome = self._client.call("forget", text=text)
        if not _found(outcome):
            return _preview(outcome)
        self._previewed = text
        return [*_preview(outcome), "Type /forget yes to erase this for good."]


def _found(outcome: Json) -> list[tuple[str, Json]]:
    copies = [(f"The copy in {found['folder']}", found) for found in outcome["copies"]]
    return [(found["agent"], found) for found in outcome["agents"]] + copies


def _preview(outcome: Json) -> list[str]:
    lines = []
    for who, found in _found(outcome):
        lines.append(f"{who} would forget {_extent(found)}:")
        for item in found["first_items"]:
            name = f"#{item['id']} {item['speaker'] or item['kind']}"
            lines.append(_line(name if item["whole"] else f"{name}, in part", item["text"]))
        lines += _more(found["items"], found["first_items"])
        lines += [_line(one["place"], one["text"]) for one in found["lines"]]
        if found["lessons"]:
            lines.append(f"Lessons {', '.join(f'#{id}' for id in found['lessons'])}")
    lines = lines or ["Nothing in memory matches."]
    return lines + _left(outcome, "To erase them too, use `lucy forget --doubtful`")


def _report(outcome: Json) -> list[str]:
    lines = [f"{who} forgot {_extent(found)}." for who, found in _found(outcome)]
    lines = lines or ["Nothing in memory matches."]
    left = _left(outcome, "To erase one, forget its words")
    traces, unsearched = outcome["traces"], outcome["unsearched"]
    if traces:
        lines.append(output.one_line(f"The text still occurs in the home, in: {', '.join(traces)}"))
        lines += _advice(outcome)
    elif traces is None:
        lines.append("It had no words that the home could be searched for.")
    elif not (left or unsearched):
        lines.append("Searched every file of the home: no trace is left.")
    if unsearched:
        lines.append(output.one_line(f"These could not be searched: {', '.join(unsearched)}"))
    return lines + left


def _left(outcome: Json, advice_on_doubts: str) -> list[str]:
    left, lines = outcome["left"], []
    for kind, heading in (
        ("parts", "These stay, as the text is only part of a word. Use `lucy forget --parts`"),
        ("doubtful", f"These stay, but may have come from it. {advice_on_doubts}"),
    ):
        lines += [f"{heading}:"] if left[kind] else []
        for one in left[f"first_{kind}"]:
            name = f"#{one['id']} {one['place']}" if one["id"] else one["place"]
            owner = f"{one['agent']} " if len(outcome["searched"]) > 1 else ""
            lines.append(_line(owner + name, one["text"]))
        lines += _more(left[kind], left[f"first_{kind}"])
    if left["paths"]:
        lines.append("These files stay, as only their path holds it. Use `lucy forget --source`:")
    return lines + [output.one_line(path) for path in left["paths"]]


def _advice(outcome: Json) -> list[str]:
    traces = [Path(trace).parts for trace in outcome["traces"]]
    if any(t[0] == "agents" and t[1:] and t[1] not in outcome["searched"] for t in traces):
        return ["To erase it from other agents too, use `lucy forget --all-agents`."]
    if any("workspace" in trace for trace in traces):
        return ["Files in a workspace are left alone. Edit or delete them yourself."]
    if any("skills" in trace for trace in traces):
        return ["A skill that a person wrote or edited is left alone. Edit it yourself."]
    if any(outcome["left"].values()):
        return []
    return ["Another item may say the same. Or it is in the settings, or a word of the format."]


def _line(name: str, text: str) -> str:
    return output.one_line(f"{name}: {text}", 90)


def _more(count: int, listed: list[Json]) -> list[str]:
    return [f"and {count - len(listed):,} more"] if count > len(listed) else []


def _extent(found: Json) -> str:
    whole, in_part = found["items"] - found["items_in_part"], found["items_in_part"]
    parts = [
        whole and output.counted(whole, "item"),
        in_part and f"part of {output.counted(in_part, 'item')}",
        found["labels"] and f"a name on {output.counted(found['labels'], 'item')}",
        *(f"the file {name}" for name in found["files"]),
        found["blocks"] and f"part of core memory ({', '.join(found['blocks'])})",
        found["versions"] and f"part of {output.counted(found['versions'], 'block version')}",
        found["schedules"] and output.counted(found["schedules"], "schedule"),
        found["tasks"] and f"all or part of {output.counted(found['tasks'], 'task')}",
        found["approvals"] and output.counted(found["approvals"], "approval request"),
        found["episodes"] and output.counted(found["episodes"], "episode"),
        found["lessons"] and output.counted(len(found["lessons"]), "lesson"),
        found["progress"] and "its progress on unfinished suites",
        *(f"the skill {name}" for name in found["skills"]),
        *(f"part of the skill {name}" for name in found["skills_in_part"]),
        found["summary"] and "its running summary",
        found["pending"] and output.counted(found["pending"], "unanswered message"),
    ]
    return ", ".join(filter(None, parts)) or "part of its context"
