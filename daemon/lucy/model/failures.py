"""Why a model call failed, sorted by what to do about it."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from lucy.errors import LucyError
from lucy.model.litellm_compat import WebPageError, response_headers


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


class RefusedError(RejectedError):
    """A content filter, or the model itself, declined what was said."""

    @classmethod
    def by(cls, model: str, detail: str) -> "RefusedError":
        return cls(f"{model} refused to answer, under its provider's content policy.", detail)


class ReasoningError(RejectedError):
    """It objects to the reasoning that was asked for or sent back."""

    complaint = ""  # the provider's whole text


class ToolSchemaError(RejectedError):
    """It objects to one tool's definition."""

    tool: str | int = ""  # its name, or its place in the request


class PictureError(RejectedError):
    """It objects to a picture, or to being sent any."""


class OutageError(ModelError):
    """Nothing would work now: keep the message and wait."""


class SetupError(OutageError):
    """A wrong key or name. Waiting is unlikely to help."""


class CreditError(SetupError):
    """The account is out of credit, or at a spending limit that was set with the provider."""


class CapError(OutageError):
    """The call could pass a daily cap, and was not made."""

    def __init__(self, summary: str, until: datetime) -> None:
        super().__init__(summary)
        self.until = until


class BusyError(OutageError):
    """Often gone a moment later, as a rate limit is."""

    retry_after: float | None = None  # the seconds that the provider asked for


class ServerError(BusyError):
    """The provider broke, perhaps on this request alone."""

    @classmethod
    def broken_off(cls, model: str) -> "ServerError":
        return cls(f"The answer of {model} broke off.")


class SilenceError(OutageError):
    """The provider took the request and did not answer in time."""


_OVERFLOW = re.compile(
    r"context.{0,12}(length|window|size)|too (long|large)|too many tokens|maximum.{0,30}tokens",
    re.I,
)
_UNREACHABLE = re.compile(r"connection error|cannot connect|connection refused|connecterror", re.I)
_SETUP = re.compile(
    r"provider not provided|api.?key|credentials|billing"
    r"|not support (tools|function)|invalid model",
    re.I,
)
_CREDIT = re.compile(
    r"insufficient.(account )?(quota|balance|credit|funds)|credit.balance|exceeded.current.quota"
    r"|(out of|no|enough|more|available|prepayment) credits?\b|spend(ing)?.(limit|cap|alert)"
    r"|API usage limits|hard.limit|budget.{0,12}exceeded|exceeded.{0,12}budget|key limit exceeded"
    # Gemini says this of a mere rate limit too.
    r"|\A(?!.*RESOURCE_EXHAUSTED).*exceeded your current quota",
    re.I | re.S,
)
_TOOL = re.compile(
    r"schema for (?:function|tool) \W{1,3}(?P<name>[\w-]+)|declarations\[(?P<declared>\d+)\]"
    r"|\btools[.\[](?P<place>\d+)\]?\.(?:custom|function\b|input_schema|parameters|name)"
)
_REASONING = re.compile(
    r"reasoning|\bthink(ing)?\b|thought.signature|encrypted.content|\beffort\b", re.I
)
_MODERATED = re.compile(
    r"moderation|flagged|guardrail|content.?(policy|filter|management)|safety system"
    r"|usage polic|prohibited.content|inappropriate content|content exists risk|request blocked:",
    re.I,
)
_PICTURE = re.compile(r"(?<![a-z])(?:images?|vision|multi.?modal|mmproj)(?![a-z])", re.I)
_WORD = re.compile(r"\w{1,7}")
_RETRY_DELAY = re.compile(r"retryDelay\W+(\d+(?:\.\d+)?)s")  # Gemini's, in the body
LONGEST_WAIT = 86400
# httpx's errors, by whether the request had left.
_NEVER_SENT = {"ConnectError", "ConnectTimeout", "PoolTimeout", "ProxyError"}
_CONNECTION_LOST = {"ReadError", "WriteError", "RemoteProtocolError"}


def classify(error: Exception, model: str, secret: str | None) -> ModelError:
    failure = _classify(error, model, secret)
    if isinstance(failure, BusyError):
        failure.retry_after = _retry_after(error)
    return failure


def blaming_pictures(error: Exception, failure: ModelError, model: str) -> ModelError:
    """For a request that held some. Servers refuse them with all kinds of status, and one that
    passed for an outage would hold up every later message."""
    status, text = getattr(error, "status_code", None), str(error).replace(model.split("/")[-1], "")
    is_named = status in (400, 404, 415, 422, 500) and _PICTURE.search(text)
    is_other = isinstance(failure, RefusedError | ToolSchemaError) or "context" in text.lower()
    if status == 413 or (is_named and not is_other):
        return PictureError(f"{model} rejected a picture.", failure.detail)
    return failure


def may_be_billed(error: Exception) -> bool:
    """False only if the request never left, or the provider turned it away before any work."""
    causes = _causes(error)
    if causes.keys() & _NEVER_SENT:
        return False
    if answer := causes.get("HTTPStatusError"):  # litellm's own status may be made up
        status = vars(answer)["response"].status_code
        return status in (408, 499) or (status >= 500 and status not in (503, 529))
    if causes.keys() & (_CONNECTION_LOST | {"TimeoutError", "Timeout", "MidStreamFallbackError"}):
        return True
    return isinstance(_classify(error, "", None), ServerError)


def _causes(error: BaseException | None) -> dict[str, BaseException]:
    """An error and those that it wraps, by the names of their types."""
    found: dict[str, BaseException] = {}
    for _ in range(20):  # a chain may be a circle
        if error is not None:
            found[type(error).__name__] = error
            error = error.__cause__ or error.__context__
    return found


def _classify(error: Exception, model: str, secret: str | None) -> ModelError:
    kind, status = type(error).__name__, getattr(error, "status_code", None)
    text = str(error).partition("Received Chunk")[0]  # a chunk's own words are no complaint
    detail = _detail(_without(secret, text) if secret else text)
    if status in (400, 422) and (found := _TOOL.search(text)):
        refused = ToolSchemaError(f"{model} rejected the definition of a tool.", detail)
        refused.tool = found["name"] or int(found["declared"] or found["place"])
        return refused
    in_mid_stream = kind == "MidStreamFallbackError"
    is_moderated = (in_mid_stream or status in (400, 403, 422, 451)) and _MODERATED.search(text)
    if is_moderated or kind == "ContentPolicyViolationError":
        return RefusedError.by(model, detail)
    # A limit that comes with a time to try again is a rate limit, whatever it says of money.
    about_money = _CREDIT.search(f"{text} {getattr(error, 'body', '')}")
    if status == 402 or (about_money and status in (400, 403, 429) and not _retry_after(error)):
        return CreditError(
            f"The account for {model} is out of credit, or has reached its spending limit. "
            "Add credit or raise the limit with the provider.",
            detail,
        )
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
    if status == 404 or (status != 429 and _SETUP.search(text)):
        return SetupError(
            f"{model} cannot be used. Check model.name, model.api_base, the key and the account.",
            detail,
        )
    if status in (400, 422):
        if _OVERFLOW.search(text):
            return ContextOverflowError(f"The request is too long for {model}.", detail)
        if _REASONING.search(text):
            objection = ReasoningError(f"{model} rejected the request.", detail)
            objection.complaint = text
            return objection
        return RejectedError(f"{model} rejected the request.", detail)
    if isinstance(error, TimeoutError) or status == 408:
        return SilenceError(f"{model} timed out. If it is only slow, raise model.timeout.")
    if _causes(error).keys() & _CONNECTION_LOST:
        return ServerError.broken_off(model)
    if _UNREACHABLE.search(text):
        return OutageError(
            f"Cannot connect to the server of {model}. Check that it is up, and model.api_base."
        )
    if "overloaded_error" in text:  # litellm reports Anthropic's 529 as a 500
        status = 529
    if status in (429, 503, 529):
        return BusyError(f"{model} is overloaded or rate-limited (error {status}).", detail)
    if in_mid_stream:
        return ServerError.broken_off(model)
    return ServerError(f"{model} is unavailable (error {status or kind}).", detail)


def _retry_after(error: Exception) -> float | None:
    headers = response_headers(error)
    in_body = _RETRY_DELAY.search(str(error))
    given = headers.get("retry-after") or (in_body[1] if in_body else "")
    seconds = 0.0
    with suppress(ValueError):
        moment = parsedate_to_datetime(given)
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds()
    with suppress(ValueError):
        seconds = float(given)
    with suppress(ValueError):
        seconds = float(headers.get("retry-after-ms", "")) / 1000
    return min(seconds, LONGEST_WAIT) if seconds > 0 else None


def _without(secret: str, text: str) -> str:
    """A local server takes any key, and one such as "x" is also a part of many words."""
    return re.sub(rf"\b{secret}\b" if _WORD.fullmatch(secret) else re.escape(secret), "***", text)


def _detail(text: str) -> str:
    quoted = re.search(
        r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"', text
    )  # where it is a whole JSON body
    line = quoted[1] if quoted else text.strip().partition("\n")[0]
    line = re.sub(r"^(?:[\w.]+(?:Error|Exception)(?::| -) *)+", "", line)
    return re.sub(r"\b(sk-|Bearer )\S+|://[^/\s]+@", "***", line)[:200]
