from pathlib import Path
from typing import TYPE_CHECKING

import click

from lucy.cli import output
from lucy.cli.connection import (
    call,
    compare_settings,
    connect,
    connect_to_write,
    own_home,
)
from lucy.cli.options import chosen_agent, confirm, json_option, listing_group, named_agent
from lucy.cli.suites import evolve
from lucy.client import Client, Json
from lucy.errors import InvalidInputError, LucyError, NoDaemonError
from lucy.home import Home
from lucy.settings.sources import read_raw

if TYPE_CHECKING:
    from lucy.memory.skills.discovery import SkillSet

_PATH = click.Path(exists=True, path_type=Path)


@listing_group()
def skills() -> None:
    """Agent Skills: folders of instructions that an agent reads as needed. Alone, it lists.

    $ lucy skills add ~/Downloads/pdf-forms
    $ lucy skills show pdf-forms
    $ lucy skills revert weekly-report 2
    """


skills.add_command(evolve)


@skills.command("list")
@click.option("--dir", "folder", metavar="DIR", type=_PATH, help="Only those in this folder.")
@json_option
def list_skills(folder: Path | None) -> None:
    """List them, with their problems. It starts no daemon.

    $ lucy skills list --dir ~/work/skills --json
    """
    found = _found_in(folder).as_json() if folder else _agents_skills()
    if not output.shown_as_json(found["skills"]):
        if not found["skills"]:
            output.note("There are no skills. `lucy skills add` copies some in.")
        for skill in found["skills"]:
            output.result(output.one_line(f"{_title(skill)} · {skill['description']}", 160))
            _note_problems(skill)
    _note_skipped(found)


@skills.command()
@click.argument("name")
@click.option("--version", type=click.IntRange(1), help="An earlier one of the agent's own.")
@json_option
def show(name: str, version: int | None) -> None:
    """Show one, with its files, and its versions if the agent wrote it.

    $ lucy skills show release-notes --version 2
    """
    skill = call("skills.show", name=name, version=version)
    if output.shown_as_json(skill):
        return
    lines = [_title(skill), skill["folder"], skill["description"]]
    lines += [f"File {path}" for path in skill["files"]]
    lines += [
        f"Version {v['number']} · {output.local_time(v['time'])} · {v['author']}: {v['reason']}"
        for v in skill["versions"]
    ]
    output.result("\n".join([*map(output.one_line, lines), "", skill["body"]]))
    _note_problems(skill)


@skills.command()
@click.argument("path", type=_PATH)
@click.option("--replace", is_flag=True, help="Overwrite skills of the same names.")
def add(path: Path, replace: bool) -> None:
    """Copy in a skill, or a folder of them: for every agent, or with --agent for that one.

    $ lucy skills add ~/Downloads/release-notes
    """
    from lucy.memory.skills.discovery import FOLDER, SkillRoot
    from lucy.memory.skills.installing import install

    if not (home := own_home()):
        raise LucyError("With LUCY_SOCKET set, copy the folder into skills/ in that daemon's home.")
    found, agent = _found_in(path), named_agent()
    _note_skipped(found.as_json())
    if not found.skills:
        raise InvalidInputError(f"{path} holds no usable skill: a folder with a SKILL.md.")
    if agent and not home.has_agent(agent):
        connect_to_write().call("agents.create")
    home.create()
    root = (home.agent(agent) if agent else home.path) / FOLDER
    install(found.skills, SkillRoot(root, "agent" if agent else "home"), replace=replace)
    for skill in found.skills:
        output.result(f"Added {skill.name}.")
        _note_problems(skill.as_json())


@skills.command()
@click.argument("path", type=_PATH)
@json_option
def validate(path: Path) -> None:
    """Hold a skill, or a folder of them, strictly to the specification.

    $ lucy skills validate ~/work/skills
    """
    found = _found_in(path).as_json()
    report = [{key: skill[key] for key in ("folder", "problems")} for skill in found["skills"]]
    report += [
        {"folder": one["folder"], "problems": [one["problem"]]} for one in found["unreadable"]
    ]
    if not report:
        raise InvalidInputError(f"{path} holds no skill: a folder with a SKILL.md.")
    verdicts = (
        f"{one['folder']}: {said}" for one in report for said in one["problems"] or ["Valid."]
    )
    output.show(report, "\n".join(map(output.one_line, verdicts)))
    if invalid := sum(bool(one["problems"]) for one in report):
        raise InvalidInputError(
            f"Not valid: {invalid:,} of {output.counted(len(report), 'skill')}."
        )


def _pinning(verb: str, done: str, summary: str) -> None:
    @skills.command(verb, help=f"{summary}\n\n$ lucy skills {verb} release-notes")
    @click.argument("name")
    def pin(name: str) -> None:
        output.result(f"{done} {call(f'skills.{verb}', name=name)['name']}.")


_pinning(
    "pin", "Pinned", "Always name it in the agent's context, and keep the agent from changing it."
)
_pinning("unpin", "Unpinned", "Undo a pin.")


@skills.command()
@click.argument("name")
@click.argument("version", type=click.IntRange(1))
@click.option("--force", is_flag=True, help="Even if that loses edits made by hand.")
def revert(name: str, version: int, force: bool) -> None:
    """Bring back an earlier version of a skill that the agent wrote.

    $ lucy skills revert release-notes 2
    """
    done = call("skills.revert", name=name, version=version, force=force)
    output.result(f"Reverted {done['name']} to version {version}, as version {done['version']}.")


@skills.command()
@click.argument("name")
@click.option("--yes", is_flag=True, help="Delete without asking.")
def remove(name: str, yes: bool) -> None:
    """Delete one from the agent's folder or the home, with its versions.

    $ lucy skills remove release-notes
    """
    client, _ = connect()
    if not yes:
        folder = output.one_line(client.call("skills.show", name=name)["folder"])
        confirm(f"Delete {folder} for good?", f"Nothing was deleted. To delete {folder}")
    output.result(f"Removed {client.call('skills.remove', name=name)['name']}.")


def _found_in(path: Path) -> "SkillSet":
    from lucy.memory.skills.discovery import SkillRoot, SkillSet

    if not path.is_dir() and path.name.lower() != "skill.md":
        raise InvalidInputError(f"{path} is not a folder. Give the one that holds the SKILL.md.")
    folder = path if path.is_dir() else path.parent
    folder = folder.resolve() if folder.name in ("", "..") else folder.absolute()
    return SkillSet.of(SkillRoot(folder, "configured").scan())


def _agents_skills() -> Json:
    client = Client(agent=chosen_agent())
    try:
        compare_settings(client.status())
    except NoDaemonError:
        if not (home := own_home()):
            raise
        return _on_disk(home, client.agent).as_json()
    return client.call("skills.list")


def _on_disk(home: Home, agent: str) -> "SkillSet":
    from lucy.memory.skills.discovery import FOLDER, Library, SkillRoot, SkillSet, shared_skills
    from lucy.memory.skills.mirror import Mirror
    from lucy.settings.schema import check_settings
    from lucy.store.sqlite.skill_state import SkillState
    from lucy.store.sqlite.templates import template_of

    home.existing_agent(agent)
    library = Library(home, check_settings(read_raw(home)).skills)
    root, state = home.agent(agent) / FOLDER, SkillState.peek(home.agent(agent))
    own = {root / name for name in Mirror(root).untouched(state)}
    found = SkillRoot(root, "agent").scan()
    if template := template_of(home, agent):
        shared = SkillRoot(home.agent(template) / FOLDER, "template")
        found += shared_skills(shared, SkillState.peek(home.agent(template)))
    retired = {root / name for name in state.retired}
    return SkillSet.of(found + library.scan(), own, state.pins, retired)


def _title(skill: Json) -> str:
    marks = [mark for mark in ("own", "pinned") if skill[mark]]
    return f"{skill['name']} ({', '.join([skill['origin'], *marks])})"


def _note_problems(skill: Json) -> None:
    for problem in skill["problems"]:
        output.note(f"{skill['name']}: {problem}")


def _note_skipped(found: Json) -> None:
    for one in found["unreadable"]:
        output.note(f"Skipped {one['folder']}: {one['problem']}")
