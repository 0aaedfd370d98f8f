import sys
from pathlib import Path

import click

from lucy.cli import output
from lucy.cli.connection import connect
from lucy.cli.options import ID, agent_option, json_option
from lucy.client import Client, Json
from lucy.errors import LucyError


@click.command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.option("--id", type=ID, help="One item, by the id that search shows.")
@click.option("--source", metavar="PATH", help="Everything imported from a file or folder.")
@click.option("--all-agents", is_flag=True, help="In every agent of the home.")
@click.option("--yes", is_flag=True, help="Erase without asking.")
@agent_option
@json_option
def forget(
    words: tuple[str, ...],
    id: int | None,
    source: str | None,
    all_agents: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Erase something from memory and from disk, for good.

    It shows what holds the text, in any letter case, and what was derived from that, and asks.
    Afterwards it searches the bytes of the home. TEXT may be "-" for stdin, which keeps it out of
    your shell's history.

    \b
    Examples:
      lucy forget "12 Elm Street"
      lucy forget --id 204
      lucy forget --source notes/diary.md --yes
    """
    text = sys.stdin.read().strip() if words == ("-",) else " ".join(words) or None
    if [text, id, source].count(None) != 2:
        raise click.UsageError("Give exactly one of TEXT (not blank), --id and --source.")
    if source and Path(source).exists():
        source = str(Path(source).resolve())
    client, _ = connect()
    target = {"text": text, "id": id, "source": source, "all_agents": all_agents}
    if not yes:
        outcome = client.call("forget", **target)
        _show(outcome, _preview(outcome), as_json)
        if not outcome["agents"]:
            return
        if not sys.stdin.isatty():
            raise LucyError("Nothing was erased. To erase it, add --yes.")
        click.confirm("Erase this for good?", abort=True, err=True)
    outcome = client.call("forget", erase=True, **target)
    _show(outcome, _report(outcome), as_json)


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
        if not outcome["agents"]:
            return _preview(outcome)
        self._previewed = text
        return [*_preview(outcome), "Type /forget yes to erase this for good."]


def _preview(outcome: Json) -> list[str]:
    lines = []
    for found in outcome["agents"]:
        lines.append(f"{found['agent']} would forget {_extent(found)}:")
        lines += [
            output.one_line(f"#{item['id']} {item['speaker'] or item['kind']}: {item['text']}", 90)
            for item in found["first_items"]
        ]
        if more := found["items"] - len(found["first_items"]):
            lines.append(f"and {more:,} more")
        if found["lessons"]:
            lines.append(f"Lessons {', '.join(f'#{id}' for id in found['lessons'])}")
    return lines or ["Nothing in memory matches."]


def _report(outcome: Json) -> list[str]:
    lines = [f"{found['agent']} forgot {_extent(found)}." for found in outcome["agents"]]
    lines = lines or ["Nothing in memory matches."]
    if traces := outcome["traces"]:
        lines.append(output.one_line(f"The text still occurs in the home, in: {', '.join(traces)}"))
        forgetful = tuple(f"agents/{name}/" for name in outcome["searched"])
        if any(t.startswith("agents/") and not t.startswith(forgetful) for t in traces):
            lines.append("To erase it from other agents too, use `lucy forget --all-agents`.")
        elif any("workspace" in Path(trace).parts for trace in traces):
            lines.append("Files in a workspace are left alone. Edit or delete them yourself.")
        elif any("skills" in Path(trace).parts for trace in traces):
            lines.append("A skill that a person wrote or edited is left alone. Edit it yourself.")
        else:
            lines.append("It may be part of the settings, or a word that the file format uses.")
    elif traces is not None:
        lines.append("Searched every file of the home: no trace is left.")
    return lines


def _extent(found: Json) -> str:
    parts = [
        found["items"] and output.counted(found["items"], "item"),
        found["blocks"] and f"part of core memory ({', '.join(found['blocks'])})",
        found["versions"] and f"part of {output.counted(found['versions'], 'block version')}",
        found["schedules"] and output.counted(found["schedules"], "schedule"),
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


def _show(outcome: Json, lines: list[str], as_json: bool) -> None:
    if as_json:
        output.result_json(outcome)
    else:
        output.result("\n".join(lines))
