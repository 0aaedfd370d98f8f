"""Errors whose message is fit to show: one line, what happened and what to do."""


class LucyError(Exception):
    """Anything Lucy refuses or cannot do. `code` is the JSON-RPC error code."""

    code = -32000


class InvalidInputError(LucyError):
    code = -32602


class NoAgentError(InvalidInputError):
    pass


class UnknownMethodError(LucyError):
    code = -32601


class BacklogError(LucyError):
    """The inbox is full, and the sender will not wait for room."""


class StorageError(LucyError):
    """The disk is full or failing, or the file is locked. The transaction changed nothing."""


class NoDaemonError(LucyError):
    """Raised by the client: nothing listens on the socket, or the daemon went away."""


class QueuedError(LucyError):
    """The message is safe in the inbox, but cannot be answered now."""

    code = -32001

    def __init__(self, message: str, id: str) -> None:
        super().__init__(message)
        self.id = id


def first_of(error: BaseException) -> BaseException:
    """Each task group that an error passes through wraps it once more."""
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
