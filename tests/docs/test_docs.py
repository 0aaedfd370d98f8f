"""The docs against the product."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

from lucy.cli import lucy
from lucy.cli.chat.slash import COMMANDS
from lucy.service.methods.table import public_methods
from lucy.settings.schema import known_keys
from tests.docs.references import PAGES, ROOT, described_settings, every_command

DOCS = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_references_are_current(page):
    assert page.read_text() == PAGES[page](), "Run `make references`."


def test_every_setting_is_explained():
    explained = [f"{section}.{key}" for section, key, _, meaning in described_settings() if meaning]
    assert sorted(explained) == sorted(known_keys())


def test_every_command_has_an_example_and_every_option_a_meaning():
    for context in every_command():
        assert context.command_path in context.command.help.partition("Examples:")[2]
        options = [one for one in context.command.params if isinstance(one, click.Option)]
        assert all(option.help for option in options), context.command_path


def test_every_command_line_in_the_docs_uses_real_subcommands_and_options():
    lines = {
        m for page in DOCS for m in re.findall(r"(?m)^ *(?:\$ )?lucy (\w.*)", page.read_text())
    }
    assert len(lines) > 100
    for line in lines:
        command, known = lucy, {"--help", "--agent"}
        for word in shlex.split(re.split(r" [|<>#] |; lucy", line)[0]):
            if word.startswith("--"):
                assert word in known, line
            elif isinstance(command, click.Group):
                assert word in command.commands, line
                command = command.commands[word]
                known |= {name for p in command.params for name in p.opts + p.secondary_opts}


def test_the_service_guide_names_every_chat_command():
    page = (ROOT / "docs" / "guides" / "personal-service.md").read_text()
    assert {*COMMANDS} <= {*re.findall(r"`(/\w+)", page)}


def test_the_protocol_page_names_every_public_method_and_parameter():
    page = (ROOT / "docs" / "reference" / "protocol.md").read_text()
    for method, parameters in public_methods().items():
        [row] = re.findall(rf"(?m)^\| [^|]*`{method}`.*", page.partition("\n### ")[0])
        assert {*parameters} - {"agent"} <= {*re.findall(r"`(\w+)\??`", row)}, method


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.+)", page.read_text())
        return {re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings}

    for page in DOCS:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, path, anchor)


def test_every_page_named_outside_the_docs_exists():
    folders = ("daemon", "tools", "config", "prompts", "systemd", "tests/benchmarks")
    files = [file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file()]
    for file in (*files, ROOT / "Makefile", ROOT / "CHANGELOG.md"):
        if file.suffix in ("", ".py", ".md", ".j2", ".service") or file.name == "config.toml":
            for page in re.findall(r"(?<![\w/])docs/[\w/-]+\.md", file.read_text()):
                assert (ROOT / page).exists(), (file, page)


def test_bash_completes_commands_and_agents(home):
    (home.agent("work")).mkdir(parents=True)
    (home.agent("work") / "agent.db").touch()
    script = """
        eval "$(lucy completion bash)"
        try() { COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMPREPLY=(); _lucy_completion lucy; }
        try lucy memory hi; echo "${COMPREPLY[@]}"
        try lucy send --agent w; echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    env = os.environ | {"LUCY_HOME": str(home.path), "PATH": path}
    assert subprocess.check_output(["bash", "-c", script], env=env).split() == [b"history", b"work"]
