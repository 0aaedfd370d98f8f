"""Every call to a language model: its size, its retries and its charge."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from math import ceil

import anyio

from lucy.clock import Clock, system_clock, was_set_back
from lucy.logs import log
from lucy.model.dialects.guided import Guided
from lucy.model.dialects.native import Native
from lucy.model.embedded.priority import Priority
from lucy.model.endpoint import Endpoint
from lucy.model.failures import (
    BusyError,
    ContextOverflowError,
    ModelError,
    OutageError,
    ReasoningError,
    RefusedError,
    ServerError,
    ToolSchemaError,
    blaming_pictures,
    classify,
    may_be_billed,
)
from lucy.model.litellm_compat import load_litellm
from lucy.model.messages import Completion, Dialect, Json, Request, ToolSpec, Usage
from lucy.model.pictures import picture_tokens, surcharge
from lucy.model.profile import Profile
from lucy.model.reasoning.policy import Reasoning
from lucy.model.reasoning.stray import StrayReasoning, separate
from lucy.model.spend import Pricing, Reservation, SpendCaps
from lucy.model.stream import PartialReply, stream_completion
from lucy.model.tokens import MESSAGE_OVERHEAD, count
from lucy.prompts import Prompts
from lucy.store.sqlite.ledger import Charge

MARGIN = 0.92
QUICK_RETRIES = (0.5, 1.5)
SHORT_WAIT = 5  # seconds; a longer Retry-After is not sat out within a call


class Gateway:
    def __init__(
        self,
        profile: Profile,
        endpoint: Endpoint,
        prompts: Prompts,
        caps: SpendCaps,
        clock: Clock = system_clock,
    ) -> None:
        self.profile = profile
        pictures = partial(picture_tokens, profile)
        self.dialect: Dialect = (
            Guided(prompts, pictures, schema_is_read=not profile.embedded)
            if profile.tool_mode == "guided"
            else Native(
                pictures, cache_hints="claude" in profile.name or "anthropic" in profile.name
            )
        )
        self.outage: OutageError | None = None
        self.nominal_budget = int((profile.window - profile.reply_tokens) * MARGIN)
        self._endpoint = endpoint
        self._prompts = prompts
        self._caps = caps
        self._pricing = Pricing(profile.name, profile.prices, hosted=profile.hosted)
        self._clock = clock
        self._priority = Priority()
        self._stray = StrayReasoning()
        self._reasoning = Reasoning(profile)
        self._refused_tools: dict[str, ToolSpec] = {}  # tools whose definition the provider refused
        self._not_before: datetime | None = None  # as the provider asked
        self._asked_at: datetime | None = None
        self._inflation = 1.0  # the provider's count over ours, as it reports it
        self._ceiling = self.nominal_budget  # lowered when the provider refuses a request's size

    @property
    def budget(self) -> int:
        """The most tokens, by our count, that a request may hold."""
        free = self.nominal_budget - self._reasoning.reserve * MARGIN
        return min(self._ceiling, int(free / self._inflation))

    @property
    def is_cold(self) -> bool:
        return self._endpoint.is_cold

    def cost(self, request: Request) -> int:
        return self._cost_as_sent(self._reasoning.replayed(request))

    def _cost_as_sent(self, request: Request) -> int:
        head = 2 * MESSAGE_OVERHEAD + count(request.instructions) + count(request.memory)
        tools = self.dialect.tools_cost([*request.tools, *request.hinted]) if request.tools else 0
        return head + tools + sum(map(self.dialect.cost, request.messages))

    async def prepare(self) -> None:
        """Do the slow first-time work: imports, downloads, starting a server."""
        try:
            await self._endpoint.start()
        except OutageError as outage:
            self.outage = outage
            raise
        await load_litellm()

    async def complete(
        self, request: Request, agent: str, on_speech: Callable[[str], None] | None = None
    ) -> Completion:
        """`on_speech` gets the reply in pieces. An empty piece voids those before it."""
        reply = PartialReply(on_speech) if on_speech else None
        if not self.profile.vision and request.pictures:
            request = self._without_pictures(request)
        try:
            output = await self._with_retries(request, agent, reply)
        except ModelError:
            if reply:
                reply.retract()
            raise
        if reply:
            reply.show(output.text.strip())
        return output

    def _without_pictures(self, request: Request) -> Request:
        note = self._prompts("files/unseen")
        messages = [
            replace(one, text=f"{one.text}\n{note}", pictures=()) if one.pictures else one
            for one in request.messages
        ]
        return replace(request, messages=messages)

    async def _with_retries(
        self, request: Request, agent: str, reply: PartialReply | None
    ) -> Completion:
        def show(raw: Completion) -> None:
            if reply:
                answer = replace(raw, text=self._stray.answer_so_far(raw.text).lstrip())
                speech = separate(self.dialect.speech(answer), finished=False).answer
                reply.show(speech.lstrip())

        if self.profile.embedded:
            rank = self._priority.first if request.account == "turn" else self._priority.when_quiet
            return await rank(lambda: self._answer(request, agent, show))
        for pause in QUICK_RETRIES if request.purpose == "turn" else ():
            try:
                return await self._answer(request, agent, show)
            except BusyError as busy:
                if (reply and reply.shown) or (busy.retry_after or 0) > SHORT_WAIT:
                    raise
                await anyio.sleep(0 if busy.retry_after else pause)
        return await self._answer(request, agent, show)

    async def _answer(
        self, request: Request, agent: str, show: Callable[[Completion], None]
    ) -> Completion:
        """Asks again, differently, for as long as a refusal or an answer teaches how."""
        await self._wait_out_rate_limit()
        while True:
            tools = [tool for tool in request.tools if self._refused_tools.get(tool.name) != tool]
            sent = self._reasoning.replayed(replace(request, tools=tools))
            most = self._max_tokens(sent)
            try:
                raw = await self._call(sent, most, agent, show)
            except ToolSchemaError as refusal:
                if not self._drop_tool(tools, refusal.tool):
                    raise
            except ReasoningError as refusal:
                if not self._reasoning.adapt(request, refusal.complaint):
                    raise
            else:
                raw = self._reasoning.observe(raw)
                roomier = self._max_tokens(sent) > most * 5 // 4
                if not (again := self._reasoning.second_try(request, raw, roomier=roomier)):
                    return self._stray.remove(self.dialect.decode(request, raw))
                request = again

    async def _wait_out_rate_limit(self) -> None:
        if was_set_back(self._asked_at, self._clock()):
            self._asked_at = self._not_before = None
        wait = (self._not_before - self._clock()).total_seconds() if self._not_before else 0
        if wait > SHORT_WAIT:
            busy = BusyError(f"{self.profile.name} is rate-limited for another {ceil(wait)} s.")
            busy.retry_after = wait
            raise busy
        if wait > 0:
            await anyio.sleep(wait)

    def _drop_tool(self, tools: list[ToolSpec], which: str | int) -> bool:
        refused = [tool for at, tool in enumerate(tools) if which in (at, tool.name)]
        if not refused or len(tools) == 1:
            return False
        self._refused_tools[refused[0].name] = refused[0]
        log.warning("tool.set_aside", tool=refused[0].name, model=self.profile.name)
        return True

    def _max_tokens(self, request: Request) -> int:
        reply = request.max_tokens or self.profile.reply_tokens
        if not (room := self._reasoning.room(request)):
            return reply
        spare = self.profile.window - reply - ceil(self.cost(request) * self._inflation / MARGIN)
        return reply + max(0, min(room, spare, self.profile.most_output - reply))

    async def _call(
        self, request: Request, most: int, agent: str, show: Callable[[Completion], None]
    ) -> Completion:
        await self.prepare()
        profile, started = self.profile, anyio.current_time()
        estimate = self._cost_as_sent(request)
        billed = sum(surcharge(profile, picture) for picture in request.pictures)
        worst = Usage(int(estimate * self._inflation / MARGIN) + billed, most)
        async with self._caps.reserve(agent, request.account, self._pricing, worst) as reservation:
            raw = await self._stream(request, most, reservation, show)
            written = raw.text + raw.reasoning + "".join(c.name + c.arguments for c in raw.calls)
            thought_unseen = profile.thinks and not (raw.reasoning or raw.usage.completion)
            counted = Usage(estimate, most if thought_unseen else count(written))
            reservation.charge = self._pricing.settle(worst, counted, raw.usage)
        self.outage = self._not_before = None
        self._calibrate(request, 0 if billed else raw.usage.prompt / estimate)
        seconds = round(anyio.current_time() - started, 3)
        log.info("model.call", purpose=request.purpose, seconds=seconds, **vars(raw.usage))
        if raw.refusal is not None:
            raise RefusedError.by(profile.name, raw.refusal)
        if raw.broke_off:
            failure = ServerError.broken_off(profile.name)
            self._note_failure(request, failure)
            raise failure
        return self._stray.remove(raw)

    async def _stream(
        self,
        request: Request,
        most: int,
        reservation: Reservation,
        show: Callable[[Completion], None],
    ) -> Completion:
        """A call that was cancelled, timed out or broke off may be billed, so it stays charged."""
        began = False

        def grown(raw: Completion) -> None:
            nonlocal began
            began = True
            show(raw)

        async with self._endpoint.route(request) as route:
            arguments = route | self._arguments(request, most)
            try:
                return await stream_completion(arguments, self.profile.timeout, grown)
            except Exception as error:  # litellm's errors share no base class
                failure = classify(error, self.profile.name, route.get("api_key"))
                if request.pictures:
                    failure = blaming_pictures(error, failure, self.profile.name)
                self._note_failure(request, failure)
                if not began and not may_be_billed(error):
                    reservation.charge = Charge()
                raise failure from None

    def _arguments(self, request: Request, most: int) -> Json:
        arguments = self.dialect.encode(request)
        arguments["max_tokens"] = most
        if request.temperature is not None:
            arguments["temperature"] = request.temperature
        if request.answer_schema:
            schema = {"name": "answer", "schema": request.answer_schema}
            arguments["response_format"] = {"type": "json_schema", "json_schema": schema}
        return arguments | self._reasoning.arguments(request, most)

    def _note_failure(self, request: Request, failure: ModelError) -> None:
        log.warning("model.failed", purpose=request.purpose, reason=failure.summary)
        if isinstance(failure, BusyError) and failure.retry_after:
            self._asked_at = self._clock()
            self._not_before = self._asked_at + timedelta(seconds=failure.retry_after)
        if isinstance(failure, OutageError):
            self.outage = failure
        elif isinstance(failure, ContextOverflowError):
            self._ceiling = min(self._ceiling, int(self.cost(request) * 0.75))

    def _calibrate(self, request: Request, ratio: float) -> None:
        """Rises at once and falls slowly. Absent or absurd usage teaches nothing."""
        self._ceiling += 1 + self._ceiling // 1000  # one refusal must not shrink it for ever
        self._ceiling = min(self._ceiling, self.nominal_budget)
        if request.tools and 0.5 < ratio < 3:
            self._inflation = max(1.0, ratio, 0.9 * self._inflation + 0.1 * ratio)
