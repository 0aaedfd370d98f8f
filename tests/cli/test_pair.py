"""The Telegram guide, followed with the real commands against the stand-in."""

import json
import os
import signal

import pytest

from tests.support.telegram import Telegram

pytestmark = pytest.mark.slow


def test_a_pairing_lasts_through_a_kill_and_a_restore(fresh, tmp_path):
    with Telegram() as telegram:
        fresh.home.create()
        fresh.home.config.write_text(telegram.entry())
        paired = fresh("pair", LUCY_LOG__LEVEL="debug")
        code = paired.stdout.strip()
        assert "your memory" in paired.stderr
        telegram.write(1, "/start")
        telegram.write(1, code)
        fresh.until(lambda: telegram.texts(1))
        assert "We are paired" in telegram.texts(1)[0]
        assert "connected as @lucy_test_bot" in fresh("status").stdout
        assert "logged in as @lucy_test_bot" in fresh("doctor").stdout
        telegram.add_to(-5, by=1)
        fresh.until(lambda: not telegram.updates)

        os.kill(json.loads(fresh("status", "--json").stdout)["pid"], signal.SIGKILL)
        fresh.until(lambda: not fresh.home.is_owned())
        telegram.write(1, "Are you there?")
        fresh("backup", tmp_path / "all.tar.gz")
        assert "Shut -5 out" in fresh("pair", "revoke", "-5").stdout
        fresh.until(lambda: "OK." in telegram.texts(1))
        assert "Nobody is paired" in fresh.refusal("pair", "revoke", "66")
        fresh("stop")
        fresh("restore", tmp_path / "all.tar.gz", "--replace")
        listed = fresh("pair", "list").stdout
        assert "telegram · 1 · owner · Person 1" in listed and "-5 · group" in listed
        fresh("stop")
        log = fresh.home.log.read_text()
        assert "chat.connected" in log and not telegram.violations
        assert not any(secret in log for secret in (code, "stand-in-secret", "Are you there"))
