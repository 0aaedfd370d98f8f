"""Programs that some tests need. Without one they are skipped, except in CI, where they fail."""

import os
import shutil
import socket

import pytest

REQUIRED = bool(os.environ.get("LUCY_TEST_REQUIRE_ALL"))


def lacking(what):
    (pytest.fail if REQUIRED else pytest.skip)(f"{what} is not available")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or lacking(name)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
