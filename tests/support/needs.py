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
    """It is left in TIME_WAIT: a server may ask for it, but for a minute it is dealt to no one."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = probe.getsockname()
        with socket.create_connection(address):
            probe.accept()[0].close()
        return address[1]
