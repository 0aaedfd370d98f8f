"""What a confined command can see, as bubblewrap's arguments."""

import os
import re
import shutil
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

WORKSPACE = "/workspace"
SCRATCH_BYTES = 256 * 2**20
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = (
    *("alternatives", "ld.so.*", "ld-musl-*", "passwd", "group", "nsswitch.conf", "os-release"),
    *("localtime", "timezone", "mime.types", "fonts", "terminfo", "python3*", "java-*"),
    *("hosts", "resolv.conf", "gai.conf", "protocols", "services"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf"),
)


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    options: frozenset[str]  # those that this version knows
    network: bool
    hidden: Sequence[Path]

    def arguments(self, workspace: Path, shown: Mapping[str, Path]) -> list[str]:
        """`shown` holds the other folders that it may read, by their places."""
        argv = [self.program, "--unshare-all", "--unshare-user", "--cap-drop", "ALL"]
        argv += ["--die-with-parent", "--new-session", "--hostname", "sandbox"]
        if self.network:
            argv += ["--share-net"]
        if "--disable-userns" in self.options:
            argv += ["--disable-userns"]
        argv += ["--proc", "/proc", "--dev", "/dev"]
        size = ["--size", str(SCRATCH_BYTES)] if "--size" in self.options else []
        argv += [*size, "--tmpfs", "/tmp", *size, "--tmpfs", "/dev/shm"]

        hidden = _outermost(self.hidden)
        for path in _system():
            if not any(_real(path).is_relative_to(folder) for folder in hidden):
                argv += _mount("--ro-bind-try", path, str(path), hidden)
        argv += _mount("--bind", workspace, WORKSPACE, hidden)
        for place, folder in shown.items():
            argv += _mount("--ro-bind-try", folder, place, hidden)

        # / and /dev are memory with no limit, and root needs no capability to write in /proc/sys.
        for place in ("/", "/dev", "/proc"):
            argv += ["--remount-ro", place]
        return [*argv, "--chdir", WORKSPACE, "--"]


def skill_place(name: str) -> str:
    return "/skills/" + re.sub(r"[/\0]|\A\.*\Z", "_", name[:64])


def search_path() -> str:
    prefix = _own_python()
    return f"{SYSTEM_PATH}:{prefix / 'bin'}" if prefix else SYSTEM_PATH


def _own_python() -> Path | None:
    """The installation that Lucy runs on, if the system has no python3 of its own."""
    own = shutil.which("python3", path=SYSTEM_PATH)
    if own and any(_real(Path(own)).is_relative_to(folder) for folder in _SYSTEM):
        return None
    return Path(sys.base_prefix)


def _system() -> list[Path]:
    paths = [Path(folder) for folder in _SYSTEM]
    paths += [path for pattern in _ETC for path in Path("/etc").glob(pattern)]
    prefix = _own_python()
    if prefix and not any(prefix.is_relative_to(folder) for folder in _SYSTEM):
        # Not the whole prefix, which may be as wide as ~/.local.
        paths += [prefix / "bin", prefix / "lib", prefix / "lib64"]
    return paths


def _mount(how: str, source: Path, place: str, hidden: Sequence[Path]) -> list[str]:
    """Mount a folder, and cover whatever is hidden within it."""
    source = _real(source)
    argv = [how, str(source), place]
    for folder in hidden:
        if folder.is_relative_to(source):
            cover = str(place / folder.relative_to(source))
            argv += ["--tmpfs", cover, "--remount-ro", cover]
    return argv


def _outermost(folders: Sequence[Path]) -> list[Path]:
    real = {_real(folder) for folder in folders if os.path.isdir(folder)}  # noqa: PTH112
    return [folder for folder in real if real.isdisjoint(folder.parents)]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises on a loop of links
