import sys

import pytest

from tests.support import needs

if sys.platform != "linux":
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def program():
    return needs.program


@pytest.fixture
def credentials(tmp_path):
    """`credentials({name: bytes})` gives the variable that systemd would set."""

    def credentials(files):
        (folder := tmp_path / "credentials").mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(content)
        return {"CREDENTIALS_DIRECTORY": str(folder)}

    return credentials
