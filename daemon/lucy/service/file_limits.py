"""Which of a message's files are taken."""

import hashlib
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lucy.errors import InvalidInputError
from lucy.media import LARGEST_TOTAL, MIB, MOST_FILES, plain_name, too_large
from lucy.messages import File, Incoming, Text, left_out
from lucy.store.sqlite.agent import AgentStore

KEPT_FREE = 1024 * MIB  # of the disk; only the owner's files may use it


def check_files(files: Sequence[File]) -> None:
    """For a sender who waits on a connection, and so can be refused."""
    for file, problem in zip(files, _problems(files), strict=True):
        if problem:
            raise InvalidInputError(
                f"Nothing was sent, because of {plain_name(file.name)}: {problem}"
            )


def digest_of(message: Incoming) -> str:
    """A service may give a file whole on one try and not on the next, so there the name counts."""
    files = [
        (one.name, "" if message.channel else hashlib.sha256(one.data).hexdigest())
        for one in message.files
    ]
    return hashlib.sha256(ascii((message.text, files)).encode()).hexdigest()


def within_limits(message: Incoming, store: AgentStore, guest_mb: int) -> Incoming:
    """A file that is over a limit is left out, and the reply will say why."""
    room = None
    if message.rights != "owner":
        free = shutil.disk_usage(store.folder).free - KEPT_FREE
        room = min(guest_mb * MIB - store.files.size_from_others(), free)
    files = message.files[: MOST_FILES + 1]  # one refusal speaks for all that follow
    taken = [
        left_out(file.name, problem) if problem else file
        for file, problem in zip(files, _problems(files, room), strict=True)
    ]
    return replace(message, parts=(Text(message.text), *taken))


def _problems(files: Sequence[File], room: int | None = None) -> Iterator[str | None]:
    total = 0
    for number, file in enumerate(files, 1):
        size = len(file.data)
        if problem := file.problem or too_large(size):
            yield problem
        elif number > MOST_FILES:
            yield f"a message may have at most {MOST_FILES} files."
        elif not size:
            yield "it is empty."
        elif total + size > LARGEST_TOTAL:
            yield f"the files of one message may have at most {LARGEST_TOTAL // MIB} MiB in all."
        elif room is not None and total + size > room:
            yield "there is no room for more of your files."
        else:
            total += size
            yield None
