"""Chat as a person sees it, on a tmux screen."""

import os
import shlex
import shutil
import subprocess

import pytest

from tests.support.provider import Reply, call

pytestmark = pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")


class Terminal:
    def __init__(self, cli):
        self._cli = cli
        self._socket = cli.home.path / f"{cli.agent}.tmux"

    def tmux(self, *arguments):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *arguments]
        env = self._cli.env | {"LC_ALL": "C.UTF-8"}
        return subprocess.run(command, env=env, capture_output=True, check=True).stdout.decode()

    def type(self, *keys):
        self.tmux("send-keys", *keys)

    def showing(self, text):
        self._cli.until(lambda: text in self.tmux("capture-pane", "-p"))
        return self.tmux("capture-pane", "-p")


@pytest.fixture
def terminal(cli):
    terminal = Terminal(cli)
    script = f"{shlex.join(cli.command('chat'))}; echo exit $?; cat"
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "50", "sh", "-c", script)
    try:
        terminal.showing("you ›")
        yield terminal
    finally:
        terminal.tmux("kill-server")


def test_a_paste_is_one_message_and_its_reply_is_shown_once_as_plain_text(cli, terminal):
    cli.provider.script(
        call("archival_memory_insert", content="Ana lives in Porto."),
        Reply("[bold]Noted[/bold] \x1b[2J\x1b]0;title\x07for good.", pause=0.05),
    )
    terminal.tmux("set-buffer", "line one\nline two")
    terminal.tmux("paste-buffer", "-p")
    terminal.type("Enter", "/quit", "Enter")
    screen = terminal.showing("exit 0")
    assert screen.count("[bold]Noted[/bold] for good.") == 1
    assert "archived: Ana lives in Porto." in screen and "openai/stand-in" in screen
    assert "line one\nline two" in cli.provider.turns[-1].text


def test_ctrl_c_stops_a_turn_or_clears_the_line_and_ctrl_d_leaves(cli, terminal):
    cli.provider.script(Reply("Too late.", hang=True))
    terminal.type("Think hard.", "Enter")
    cli.until(lambda: "Think hard." in cli.provider.turns[-1].text)
    terminal.type("C-c")
    terminal.showing("stopped")
    terminal.type("never mind", "C-c", "/help", "Enter")
    terminal.showing("Alt-Enter")
    terminal.type("C-d")
    assert "never mind" not in terminal.showing("exit 0")


def test_an_unprompted_message_leaves_the_line_being_typed_whole(cli, terminal):
    cli.provider.script(Reply("About earlier.", hang=True))
    with subprocess.Popen(cli.command("send", "No hurry."), env=cli.env) as sender:
        cli.until(lambda: "No hurry." in cli.provider.turns[-1].text)
        sender.terminate()
    terminal.type("half a")
    cli.provider.release()
    terminal.showing("lucy › About earlier.")
    cli.until(lambda: not cli.client().status()["agent"]["undelivered"])
    terminal.type(" thought")
    terminal.showing("you › half a thought")


def test_a_message_is_taken_once_the_terminal_has_answered_and_not_before(cli):
    """On a bare pseudo-terminal, where output goes nowhere, as it does behind a dead SSH link."""
    client, (ours, theirs) = cli.client(), os.openpty()
    cli.provider.script("The bread!")
    client.call("schedule.add", when="in 1 second", text="Bread.")
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(cli.command("chat"), env=cli.env | {"TERM": "xterm"}, **ends) as chat:
        try:
            shown = b""
            while b"you" not in shown.partition(b"The bread!")[2]:
                shown += os.read(ours, 4096)
            assert client.status()["agent"]["undelivered"] == 1
            os.write(ours, b"\x04")
            assert chat.wait(120) == 0
            assert client.status()["agent"]["undelivered"] == 0
        finally:
            chat.kill()
            os.close(ours)
            os.close(theirs)


def test_a_hand_over_is_listed_answered_and_closed(cli, terminal):
    client, guest = cli.client(), f"{cli.agent}-guest"
    client.call("agents.create", agent=f"{cli.agent}-shop", persona="You are Mia.")
    client.call("agents.create", agent=guest, template=f"{cli.agent}-shop")
    cli.provider.script(call("hand_over", reason="A broken lid."), "A person will answer.")
    client.call("send", agent=guest, text="Help.")
    for line, shown in (
        (f"/reply {guest}/1 One is on its way.", f"Answered {guest}/1."),
        ("/handovers", "owner: One is on its way."),
        (f"/close {guest}", f"Closed {guest}/1."),
    ):
        terminal.type(line, "Enter")
        terminal.showing(shown)
