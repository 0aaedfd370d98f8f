"""The units, as systemd itself reads them."""

import ast
import os
import re
import shutil
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lucy.cli.service import service
from lucy.home import shipped


@pytest.fixture
def analyze(program, tmp_path):
    def analyze(*arguments, **variables):
        command = [program("systemd-analyze"), *map(str, arguments)]
        env = os.environ | {"XDG_RUNTIME_DIR": str(tmp_path)} | variables
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return analyze


@pytest.fixture
def install(home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("LUCY_HOME", str(home.path))
    return lambda *options, **env: CliRunner().invoke(service, ["install", *options], env=env)


@pytest.fixture
def units(tmp_path):
    return tmp_path / "systemd/user"


@pytest.mark.parametrize(("sandbox", "most"), [(False, 25), (True, 32)])
def test_the_system_units_verify_silently_and_expose_little(analyze, tmp_path, sandbox, most):
    unit, socket = (
        shutil.copy(shipped("systemd", name), tmp_path) for name in ("lucy.service", "lucy.socket")
    )
    if sandbox:
        (tmp_path / "lucy.service.d").mkdir()
        shutil.copy(shipped("systemd", "sandbox.conf"), tmp_path / "lucy.service.d")
    assert analyze("verify", unit, socket) == ""
    report = analyze("security", "--offline=true", f"--threshold={most}", unit)
    assert ("may create user namespaces" in report) == sandbox


def test_systemd_reads_awkward_paths_back_as_they_were(install, units, analyze, home, monkeypatch):
    python = home.path.parent / "my 100%h $env" / "python"
    python.parent.mkdir()
    python.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    awkward = home.path.parent / 'Zoë\'s "50%n" $HOME \\n {x}'
    assert "systemctl --user enable --now lucy\n" in install(LUCY_HOME=str(awkward)).stdout

    verify = ("verify", "--user", units / "lucy.service", units / "lucy.socket")
    assert analyze(*verify) == ""  # which includes finding the executable
    read = analyze(*verify, SYSTEMD_LOG_LEVEL="debug")
    assert f"Environment: LUCY_HOME={awkward}\n" in read
    escaped = re.search("ListenStream: (.*)", read)[1]
    assert ast.literal_eval(f'b"{escaped}"') == bytes(awkward / "lucy.sock")


def test_an_edited_unit_is_replaced_only_by_force_and_is_kept(install, units):
    unit = units / "lucy.service"
    assert install().exit_code == install().exit_code == 0
    written = unit.read_text()
    for edit in ("Nice=5\n", "Nice=6\n"):
        unit.write_text(written + edit)
        assert "--force" in str(install().exception)
        assert unit.read_text() == written + edit
        assert "Kept the old unit" in install("--force").stderr
        assert unit.read_text() == written
    assert {path.read_text()[-7:] for path in units.glob("*.bak")} == {"Nice=5\n", "Nice=6\n"}


def test_settings_in_the_shell_are_named_but_not_written(install, units):
    done = install(LUCY_MODEL__API_KEY="sk-private")
    assert "will not see LUCY_MODEL__API_KEY" in done.stderr
    assert "sk-private" not in done.output + (units / "lucy.service").read_text()


@pytest.mark.parametrize("name", ["two\nlines", "long" * 30])
def test_a_home_that_no_unit_can_name_is_refused(install, units, home, name):
    assert "LUCY_HOME" in str(install(LUCY_HOME=str(home.path / name)).exception)
    assert not units.exists()
