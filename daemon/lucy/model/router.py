"""Which model is called for each of an agent's requests, and on whose account."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lucy.model.failures import (
    BusyError,
    CapError,
    ModelError,
    OutageError,
    RefusedError,
    SetupError,
)
from lucy.model.gateway import Gateway
from lucy.model.messages import Completion, Message, Request, Usage
from lucy.model.tokens import count

_CHORES = ("summary", "facts", "learning", "digest", "aside", "picture")  # for the background model


class ModelRouter:
    def __init__(
        self, agent: str, main: Gateway, fallbacks: Sequence[Gateway], background: Gateway | None
    ) -> None:
        self.main = main
        self.profile = main.profile
        self.agent = agent
        self.fallbacks = fallbacks
        self.background = background

    @property
    def refused(self) -> bool:
        """Every model turned its key or name down, so only a person's message is worth a try."""
        return all(isinstance(g.outage, SetupError) for g in (self.main, *self.fallbacks))

    async def prepare(self) -> None:
        try:
            await self.main.prepare()
        except OutageError:
            if not self.fallbacks:
                raise

    async def complete(
        self, request: Request, on_speech: Callable[[str], None] | None = None
    ) -> Completion:
        """Each model in turn, through outages. If all fail, the main one's error is raised."""
        cheaper = self.background if request.purpose in _CHORES else None
        failures: dict[Gateway, ModelError] = {}
        for model in dict.fromkeys(filter(None, (cheaper, self.main, *self.fallbacks))):
            if model is not self.main and model.cost(request) > model.budget:
                continue
            if model is not self.main and request.purpose == "picture" and not model.profile.vision:
                continue
            try:
                return await model.complete(request, self.agent, on_speech)
            except ModelError as failure:
                if model is self.main and not isinstance(failure, OutageError):
                    raise
                if model is not cheaper and isinstance(failure, RefusedError):
                    raise
                failures[model] = failure
        if isinstance(busy := failures[self.main], BusyError) and len(failures) > 1:
            busy.retry_after = None  # its gateway still waits, but another may be back sooner
        raise failures[self.main]

    async def complete_for_task(self, request: Request) -> Completion:
        """A task's budget must hold with a provider that reports no usage."""
        output = await self.complete(replace(request, purpose="task"))
        if output.usage.prompt:
            return output
        return replace(output, usage=Usage(self.main.cost(request)))

    async def ping(self, instructions: str, text: str) -> None:
        """A request whose only use is to see how it fails."""
        messages = [Message("user", text)]
        await self.complete(
            Request(instructions=instructions, messages=messages, max_tokens=16, purpose="probe")
        )

    async def probe(self, ping: str) -> None:
        """Raise an OutageError if even a trivial request fails."""
        try:
            await self.ping(ping, ping)
        except CapError:
            raise
        except ModelError as error:
            kind = OutageError if isinstance(error, OutageError) else SetupError
            self.main.outage = kind(error.summary, error.detail)
            raise self.main.outage from None


class PracticeRouter(ModelRouter):
    """The same models, at the priority of background work, counting what one run takes."""

    def __init__(
        self, router: ModelRouter, temperature: float | None, max_steps: int | None
    ) -> None:
        super().__init__(router.agent, router.main, router.fallbacks, router.background)
        self.profile = replace(router.profile, max_steps=max_steps or router.profile.max_steps)
        self.calls = self.tokens = 0
        self._temperature = temperature

    async def complete(
        self, request: Request, on_speech: Callable[[str], None] | None = None
    ) -> Completion:
        output = await super().complete(
            replace(request, practice=True, temperature=self._temperature)
        )
        self.calls += request.purpose in ("turn", "learning")
        self.tokens += output.usage.prompt or self.main.cost(request)
        self.tokens += output.usage.completion or count(output.text)
        return output
