"""Why a model call failed, sorted by what to do about it."""

import re
from datetime import datetime

from lucy.errors import LucyError


class ModelError(LucyError):
    """`summary` never quotes the provider, who may quote the user, so it is safe to log."""

    def __init__(self, summary: str, detail: str = "") -> None:
        super().__init__(f"{summary} ({detail})" if detail else summary)
        self.summary = summary
        self.detail = detail


class ContextOverflowError(ModelError):
    """The request was too long: shrink it and try again."""


class RejectedError(ModelError):
    """The provider works, but not for this request."""


class OutageError(ModelError):
    """Nothing would work now: keep the message and wait."""


class SetupError(OutageError):
    """A wrong key or name, or no credit. Waiting is unlikely to help."""


class CapError(OutageError):
    """The call could pass a daily cap, and was not made."""

    def __init__(self, summary: str, until: datetime) -> None:
        super().__init__(summary)
        self.until = until


class BusyError(OutageError):
    """Often gone a moment later, as a rate limit is."""


class ServerError(BusyError):
    """The provider broke, perhaps on this request alone."""


class SilenceError(OutageError):
    """The provider took the request and did not answer in time."""


class WebPageError(Exception):
    """What came back, with status 200, is a page such as a proxy's login form."""


_OVERFLOW = re.compile(
    r"context.{0,12}(length|window|size)|too (long|large)|too many tokens|maximum.{0,30}tokens",
    re.I,
)
_UNREACHABLE = re.compile(r"connection error|cannot connect|connection refused|connecterror", re.I)
_SETUP = re.compile(
    r"provider not provided|api.?key|credentials|credit|billing|insufficient_quota"
    r"|not support (tools|function)|invalid model",
    re.I,
)


def classify(error: Exception, model: str, secret: str | None) -> ModelError:
    kind, status, text = type(error).__name__, getattr(error, "status_code", None), str(error)
    detail = _detail(text.replace(secret, "***") if secret else text)
    if isinstance(error, WebPageError):
        return OutageError(f"The server of {model} answered with a web page. Check model.api_base.")
    if kind == "ContextWindowExceededError" or status == 413:
        return ContextOverflowError(f"The request is too long for {model}.", detail)
    if status in (401, 403) or kind == "AuthenticationError":
        return SetupError(
            f"The provider of {model} refused the API key (authentication failed). Check "
            "model.api_key or the provider's variable, then run `lucy stop` to restart."
        )
    # The text of a mere rate limit often mentions the key, or billing.
    unusable = "insufficient_quota" in text if status == 429 else _SETUP.search(text)
    if status in (402, 404) or unusable:
        return SetupError(
            f"{model} cannot be used. Check model.name, model.api_base, the key and the account.",
            detail,
        )
    if status in (400, 422):
        if _OVERFLOW.search(text):
            return ContextOverflowError(f"The request is too long for {model}.", detail)
        return RejectedError(f"{model} rejected the request.", detail)
    if isinstance(error, TimeoutError) or status == 408:
        return SilenceError(f"{model} timed out. If it is only slow, raise model.timeout.")
    if _UNREACHABLE.search(text):
        return OutageError(
            f"Cannot connect to the server of {model}. Check that it is up, and model.api_base."
        )
    if status in (429, 503, 529):
        return BusyError(f"{model} is overloaded or rate-limited (error {status}).", detail)
    if kind == "MidStreamFallbackError":
        return ServerError(f"The answer of {model} broke off.")
    return ServerError(f"{model} is unavailable (error {status or kind}).", detail)


def _detail(text: str) -> str:
    line = text.strip().partition("\n")[0]
    line = re.sub(r"^(?:[\w.]+(?:Error|Exception)(?::| -) *)+", "", line)
    return re.sub(r"\b(sk-|Bearer )\S+|://[^/\s]+@", "***", line)[:200]
