"""`lucy init` on a pseudo-terminal. Every address that it is given is a stand-in's."""

import json
import os
import re
import select
import subprocess
import tomllib
from contextlib import contextmanager, suppress

import pytest

from lucy.cli.setup import chats, config_file
from lucy.errors import LucyError
from lucy.settings.schema import check_settings
from tests.support import provider as stand_in
from tests.support.brokers import PASSWORD
from tests.support.mail import LUCY, letter, running_provider, text_of
from tests.support.needs import program


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process = descriptor, process
        self.screen, self.seen = "", 0

    def read(self):
        assert select.select([self.descriptor], [], [], 120)[0], self.screen
        with suppress(OSError):  # the other end has closed
            self.screen += (data := os.read(self.descriptor, 4096)).decode(errors="replace")
            return bool(data)
        return False

    def answer(self, *script):
        """A part of a question and its answer, by turns."""
        for question, answer in zip(script[::2], script[1::2], strict=True):
            pattern = re.compile(rf"{re.escape(question)}[^\n]*: \Z")
            while not pattern.search(self.screen, self.seen):
                assert self.read(), self.screen
            self.seen = len(self.screen)
            os.write(self.descriptor, answer.encode() + b"\n" * (answer != "\x03"))

    def end(self):
        while self.read():
            pass
        assert "Traceback" not in self.screen
        return self.process.wait()


@pytest.fixture
def init(fresh, provider, tmp_path):
    (tmp_path / "systemctl").touch(mode=0o755)  # it is looked for, and never run
    fresh.env = {name: value for name, value in fresh.env.items() if "LUCY_MODEL__" not in name}
    fresh.env |= provider.variables | {"TZ": "UTC", "XDG_CONFIG_HOME": str(tmp_path)}
    fresh.env["PATH"] += f"{os.pathsep}{tmp_path}"

    @contextmanager
    def init():
        ours, theirs = os.openpty()
        command = [program("setsid"), "--ctty", *fresh.command("init")]
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        with subprocess.Popen(command, env=fresh.env, **ends) as process:
            os.close(theirs)
            try:
                yield Terminal(ours, process)
            finally:
                process.kill()
                os.close(ours)

    return init


def settings(home):
    return check_settings(tomllib.loads(home.config.read_text("utf-8-sig")))


def test_ctrl_c_leaves_nothing_and_the_defaults_contact_nobody(init, home, provider, fresh):
    with init() as terminal:
        terminal.answer("Number", "2", "Model", "openai/x", "Its address", provider.url)
        terminal.answer("Its key", "\x03")
        assert terminal.end() == 130 and not home.path.exists()
    with init() as terminal:
        terminal.answer(
            "Number", "", "zone", "Atlantis", "zone", "oslo", "Number", "", "systemd", ""
        )
        assert terminal.end() == 0 and "is no time zone" in terminal.screen
    assert (settings(home).user.zone, settings(home).model.name) == ("Europe/Oslo", None)
    assert not provider.requests and [*home.path.iterdir()] == [home.config]


def test_a_file_keeps_its_bytes_and_one_that_changes_meanwhile_is_left(home):
    entry = {"service": "telegram", "token": 'a"b\\c ø 🙂'}
    for before in ("\ufeff[user]\r\nzone = 'Oslo'\r\n", "[[permissions]]\ntool = 'x' # mine", ""):
        text = config_file.with_chat(before, entry)
        assert text.startswith(before) and tomllib.loads(text.lstrip("\ufeff"))["chats"] == [entry]
    config_file.write(home, "# theirs", None)
    with pytest.raises(LucyError, match="changed meanwhile"):
        config_file.write(home, "# ours", None)
    assert home.config.read_text() == "# theirs" and [*home.path.iterdir()] == [home.config]


def test_each_chats_questions_make_a_valid_entry(home, monkeypatch):
    typed = iter([2, "1:abc", 3, "@lucy:example.org", "", "pw", "Es", 4, "Lucy@gmail.com", "pw"])
    monkeypatch.setattr("click.prompt", lambda _, default=None, **__: next(typed) or default)
    monkeypatch.setattr(chats, "is_kept", lambda *_: True)  # so nobody is contacted
    entries = [chats.choose(home, {"email"}) for _ in range(3)]
    telegram, matrix, mail = check_settings({"chats": entries}).chats
    assert (telegram.label, matrix.homeserver) == ("telegram", "https://example.org")
    assert (mail.label, mail.server("imap").host) == ("email2", "imap.gmail.com")


@pytest.mark.slow
def test_ollama_is_asked_for_its_models_only_once_it_is_picked(init, home, provider, monkeypatch):
    def list_models(handler):
        asked.append(handler.path)
        handler._begin(200, "application/json")
        handler._chunk(json.dumps({"models": [{"name": "nomic-embed-text"}, {"name": "qwen3:8b"}]}))
        handler._chunk("")

    asked = []
    monkeypatch.setattr(stand_in._Handler, "do_GET", list_models, raising=False)
    with init() as terminal:
        terminal.answer("Number", "3")
        terminal.read()
        assert not asked
        terminal.answer(
            "Ollama's address", "", "Number", "", "zone", "", "Number", "", "systemd", ""
        )
        assert terminal.end() == 0 and "It answered." in terminal.screen
    model = settings(home).model
    assert (model.name, model.api_base) == ("ollama_chat/qwen3:8b", provider.base("ollama"))
    assert asked == ["/ollama/api/tags"] and len(provider.requests) == 1


@pytest.mark.slow
def test_a_newcomer_gets_from_nothing_to_a_paired_mailbox(init, home, provider, fresh, tmp_path):
    with init() as terminal:
        for key in ("a-wrong-key", provider.key):
            terminal.answer("Number", "2", "Model", "openai/stand-in", "Its address", provider.url)
            terminal.answer("Its key", key, *(["anyway", ""] * (key != provider.key)))
        terminal.answer("zone", "", "Number", "", "systemd", "y")
        assert terminal.end() == 0 and "systemctl --user enable" in terminal.screen
    assert provider.key not in terminal.screen and "a-wrong-key" not in terminal.screen
    assert (tmp_path / "systemd" / "user" / "lucy.service").exists()
    assert home.config.stat().st_mode & 0o777 == 0o600 and home.path.stat().st_mode & 0o777 == 0o700

    before = home.config.read_text()
    with running_provider() as mail, init() as terminal:
        imap, smtp = f"imap://127.0.0.1:{mail.imap.port}", f"smtp://127.0.0.1:{mail.smtp.port}"
        terminal.answer("Number", "4", "Its address", LUCY, "IMAP", imap, "SMTP", smtp, "login", "")
        terminal.answer("password", "a-wrong-one", "anyway", "", "Number", "4", "Its address", "")
        terminal.answer("IMAP", "", "SMTP", "", "login", "", "password", PASSWORD, "systemd", "")
        assert terminal.end() == 0 and "refused the login" in terminal.screen
        assert PASSWORD not in terminal.screen and home.config.read_text().startswith(before)
        fresh("stop")
        with home.config.open("a") as config:  # or the sender's key would be sought in real DNS
            config.write(f'nameserver = "{mail.dns.address}"\n')
        mail.deliver(letter("ann@example.org", re.search(r"lucy-\w{5}-\w{5}", terminal.screen)[0]))
        assert fresh("send", "Hello.").stdout == "OK.\n"
        fresh.until(lambda: mail.got("ann@example.org"))
        assert "paired" in text_of(mail.got("ann@example.org")[0])
