"""The settings, typed and checked. config/config.toml says what each one means."""

import difflib
import json
from datetime import timedelta
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, ValidationError

from lucy.errors import LucyError
from lucy.settings.durations import parse_duration


def _duration_or_off(value: object) -> timedelta | None:
    return None if str(value).lower() in ("off", "false", "none") else parse_duration(value)


def _listed(value: object) -> object:
    """A variable holds a list as JSON, or with commas between."""
    if not isinstance(value, str):
        return value
    return json.loads(value) if value.lstrip().startswith("[") else value.split(",")


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
DurationOrOff = Annotated[timedelta | None, BeforeValidator(_duration_or_off)]
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Cap = Annotated[
    Annotated[float, Field(ge=0, allow_inf_nan=False)] | None,
    BeforeValidator(lambda value: None if str(value).lower() in ("off", "false") else value),
]
Count = Annotated[int, Field(gt=0)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class ModelSettings(Section):
    name: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None
    context_window: Count | None = None
    reply_tokens: Count | None = None
    tool_mode: Annotated[Literal["native", "guided"] | None, AnyCase] = None
    timeout: Duration | None = None
    fallbacks: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    background: str | None = None


class BudgetSettings(Section):
    tokens_per_day: Cap = None
    usd_per_day: Cap = 5
    agent_tokens_per_day: Cap = None
    agent_usd_per_day: Cap = None


class EmbeddedSettings(Section):
    model: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    file: str | None = None
    threads: Count | None = None


class EmbeddingSettings(Section):
    name: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None
    local: str = "Xenova/all-MiniLM-L6-v2"


class MemorySettings(Section):
    auto_recall: bool = True


class HeartbeatSettings(Section):
    every: DurationOrOff = timedelta(minutes=15)
    backoff: bool = True


class AgentSettings(Section):
    max_steps: Count | None = None
    max_open: Count = 128


class BackgroundSettings(Section):
    idle_after: Duration | None = None
    facts: bool = True
    learning: bool = True


class NotifySettings(Section):
    command: str | None = None


class LogSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"


class Settings(Section):
    model: ModelSettings = ModelSettings()
    budget: BudgetSettings = BudgetSettings()
    embedded: EmbeddedSettings = EmbeddedSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    memory: MemorySettings = MemorySettings()
    heartbeat: HeartbeatSettings = HeartbeatSettings()
    agents: AgentSettings = AgentSettings()
    background: BackgroundSettings = BackgroundSettings()
    notify: NotifySettings = NotifySettings()
    log: LogSettings = LogSettings()


def check_settings(raw: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(raw)
    except ValidationError as invalid:
        problem = invalid.errors()[0]
        path = [part for part in problem["loc"] if isinstance(part, str)]
        if problem["type"] != "extra_forbidden":
            reason = problem["msg"].removeprefix("Value error, ")
            raise LucyError(
                f"Bad setting {'.'.join(path)}: {reason}. Fix it in config.toml or the environment."
            ) from None
        if isinstance(problem["input"], dict):
            path += list(problem["input"])[:1]
        key = ".".join(path)
        nearest = difflib.get_close_matches(key, known_keys(), n=1, cutoff=0)[0]
        raise LucyError(f"Unknown setting {key}. Did you mean {nearest}?") from None


def known_keys() -> list[str]:
    keys: list[str] = []
    for name, field in Settings.model_fields.items():
        section: Any = (get_args(field.annotation) or [field.annotation])[0]
        keys += [f"{name}.{key}" for key in section.model_fields]
    return keys
