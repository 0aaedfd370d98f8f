"""The settings, typed and checked. config/config.toml says what each one means."""

import difflib
from datetime import timedelta
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    SecretStr,
    ValidationError,
    ValidationInfo,
)

from lucy.clock import zone_named
from lucy.errors import LucyError
from lucy.settings.chats import SERVICES, AnyChat
from lucy.settings.chats.entry import ChatSettings
from lucy.settings.http import HttpSettings
from lucy.settings.permissions import Rule
from lucy.settings.queues import QueueSettings
from lucy.settings.quiet import QuietHours, parse_quiet_hours
from lucy.settings.values import (
    AnyCase,
    Cap,
    Count,
    Duration,
    DurationOrOff,
    Listed,
    Section,
    Words,
)
from lucy.settings.web import WebSettings


def _zone(name: str) -> str:
    try:
        return zone_named(name).key
    except LucyError as error:
        raise ValueError(str(error).rstrip(".")) from None


class UserSettings(Section):
    zone: Annotated[str, AfterValidator(_zone)] | None = None


class ModelSettings(Section):
    name: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None
    context_window: Count | None = None
    reply_tokens: Count | None = None
    reasoning: Annotated[Literal["off", "low", "medium", "high"] | None, AnyCase] = None
    tool_mode: Annotated[Literal["native", "guided"] | None, AnyCase] = None
    vision: bool | None = None
    timeout: Duration | None = None
    fallbacks: Words = ()
    background: str | None = None


class BudgetSettings(Section):
    tokens_per_day: Cap = None
    usd_per_day: Cap = 5
    agent_tokens_per_day: Cap = None
    agent_usd_per_day: Cap = None


class EmbeddedSettings(Section):
    model: str = "HuggingFaceTB/SmolLM3-3B"
    file: str | None = None
    threads: Count | None = None
    unload_after: DurationOrOff = timedelta(minutes=30)


class EmbeddingSettings(Section):
    name: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None
    local: str = "Xenova/all-MiniLM-L6-v2"
    multilingual: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

    @property
    def second_model(self) -> str | None:
        """An embedder that the owner named is never left, unless they named this one too."""
        named = self.model_fields_set & {"local", "multilingual"}
        off = self.name or named == {"local"} or self.multilingual.lower() in ("", "off")
        return None if off else self.multilingual


class ChromaSettings(Section):
    url: str | None = None
    token: SecretStr | None = None


class VoiceSettings(Section):
    local: str = "openai/whisper-small"
    language: Annotated[str, Field(pattern="^[a-z]{2,3}$")] | None = None
    name: str | None = None
    api_base: str | None = None
    api_key: SecretStr | None = None


class FileSettings(Section):
    guest_mb: Annotated[int, Field(ge=0)] = 100


class MemorySettings(Section):
    auto_recall: bool = True


class HeartbeatSettings(Section):
    every: DurationOrOff = timedelta(minutes=15)
    backoff: bool = True
    quiet: Annotated[QuietHours, PlainValidator(parse_quiet_hours)] = QuietHours()


class TaskSettings(Section):
    max_steps: Count = 500
    max_tokens: Count = 2_000_000


class AgentSettings(Section):
    max_steps: Count | None = None
    max_open: Count = 128
    max_hops: Count = 3


class ToolSettings(Section):
    always: Words = ()
    approval_timeout: Duration = timedelta(days=1)


class WorkspaceSettings(Section):
    folders: Words = ()
    network: bool = False
    unconfined: bool = False
    timeout: Duration = timedelta(minutes=2)
    memory_mb: Annotated[int, Field(ge=64)] = 2048


class SkillSettings(Section):
    folders: Words = ()
    shared: bool = True


class BackgroundSettings(Section):
    idle_after: Duration | None = None
    facts: bool = True
    learning: bool = True
    tidy: bool = True


LessonKind = Literal["example", "insight", "reflection", "guideline", "workflow", "code"]


class LearningSettings(Section):
    kinds: Annotated[tuple[LessonKind, ...] | None, Listed] = None
    approval: bool = False
    quiet_after: Duration = timedelta(minutes=10)
    target: str | None = None

    def kinds_for(self, *, small: bool) -> tuple[str, ...]:
        if self.kinds is not None:
            return self.kinds
        return ("example",) if small else get_args(LessonKind)


class NotifySettings(Section):
    command: str | None = None
    urls: Annotated[tuple[SecretStr, ...], Listed] = ()


class LogSettings(Section):
    level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"


def _distinct(entries: tuple[Any, ...], info: ValidationInfo) -> tuple[Any, ...]:
    labels = [entry.label for entry in (*info.data.get("queues", ()), *entries)]
    if twice := next((label for label in labels if labels.count(label) > 1), None):
        raise ValueError(f"two are called {twice}; give one another `name`")
    return entries


def _apart(chats: tuple[ChatSettings, ...], info: ValidationInfo) -> tuple[ChatSettings, ...]:
    """Or a queue's publisher could name the agent of a chat's guest."""
    for prefix in filter(None, (queue.agent_prefix for queue in info.data.get("queues", ()))):
        for own in (f"{chat.label}-" for chat in chats):
            if own.startswith(prefix) or prefix.startswith(own):
                raise ValueError(f"the agent_prefix {prefix} covers {own}…; give it another `name`")
    return chats


class Settings(Section):
    user: UserSettings = UserSettings()
    model: ModelSettings = ModelSettings()
    budget: BudgetSettings = BudgetSettings()
    embedded: EmbeddedSettings = EmbeddedSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    chroma: ChromaSettings = ChromaSettings()
    voice: VoiceSettings = VoiceSettings()
    files: FileSettings = FileSettings()
    memory: MemorySettings = MemorySettings()
    heartbeat: HeartbeatSettings = HeartbeatSettings()
    tasks: TaskSettings = TaskSettings()
    agents: AgentSettings = AgentSettings()
    tools: ToolSettings = ToolSettings()
    workspace: WorkspaceSettings = WorkspaceSettings()
    web: WebSettings = WebSettings()
    skills: SkillSettings = SkillSettings()
    background: BackgroundSettings = BackgroundSettings()
    learning: LearningSettings = LearningSettings()
    notify: NotifySettings = NotifySettings()
    http: HttpSettings = HttpSettings()
    log: LogSettings = LogSettings()
    permissions: tuple[Rule, ...] = ()
    queues: Annotated[tuple[QueueSettings, ...], AfterValidator(_distinct)] = ()
    chats: Annotated[tuple[AnyChat, ...], AfterValidator(_distinct), AfterValidator(_apart)] = ()

    @property
    def channels(self) -> tuple[QueueSettings | ChatSettings, ...]:
        return (*self.queues, *self.chats)


_LISTS = [name for name, field in Settings.model_fields.items() if field.default == ()]


def check_settings(raw: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(raw)
    except ValidationError as invalid:
        # A mistyped key also leaves the right one missing, and is the better thing to hear of.
        problem = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        path = [part for part in problem["loc"] if isinstance(part, str)]
        misshapen = len(path) == 1 and problem["type"] in ("tuple_type", "extra_forbidden")
        if misshapen and (meant := difflib.get_close_matches(path[0], _LISTS, n=1)):
            raise LucyError(f"Start each entry with [[{meant[0]}]], in config.toml.") from None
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
    keys += [f"chats.{key}" for service in SERVICES.values() for key in service.model_fields]
    return [*dict.fromkeys(keys)]
