import os
import shutil
import sys

import pytest

if sys.platform != "linux":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def program():
    def program(name):
        if not (path := shutil.which(name)):
            give_up = pytest.fail if os.environ.get("LUCY_TEST_REQUIRE_ALL") else pytest.skip
            give_up(f"{name} is not installed")
        return path

    return program


@pytest.fixture
def credentials(tmp_path):
    """`credentials({name: bytes})` gives the variable that systemd would set."""

    def credentials(files):
        (folder := tmp_path / "credentials").mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return {"CREDENTIALS_DIRECTORY": str(folder)}

    return credentials
