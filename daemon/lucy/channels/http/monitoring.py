"""Health, and metrics for Prometheus."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from lucy.events import Done, Event
from lucy.service.daemon import Daemon

_SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120, 300)


async def health(daemon: Daemon, _: Request) -> Response:
    problems = {f"queue {name}": why for name, why in daemon.queue_problems.items() if why}
    chats = (status.describe() for status in daemon.chats.values())
    problems |= {f"chat {chat['name']}": why for chat in chats if (why := chat["problem"])}
    problems |= {f"agent {a.name}": a.stall.reason for a in daemon.pool.agents() if a.stall}
    if outage := daemon.model.outage:
        problems["model"] = str(outage)
    status = "degraded" if problems else "ok"
    return JSONResponse({"status": status, "problems": problems}, 503 if problems else 200)


class Metrics(Collector):
    """No series is labelled by agent, since there may be thousands."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._turns = Histogram(
            "lucy_turn_seconds", "Turns.", ["kind"], buckets=_SECONDS, registry=self._registry
        )
        daemon.subscribers.observers.append(self._observe)

    async def scrape(self, request: Request) -> Response:
        encode, media_type = choose_encoder(request.headers.get("accept", ""))
        return Response(encode(self._registry), headers={"Content-Type": media_type})

    def collect(self) -> Iterator[Metric]:
        yield from self._spend()
        daemon, agents = self._daemon, self._daemon.pool.agents()
        yield GaugeMetricFamily("lucy_open_agents", "Agents in memory.", len(agents))
        up = not daemon.model.outage
        yield GaugeMetricFamily("lucy_model_up", "0 while the main model is failing.", up)
        inbox = GaugeMetricFamily("lucy_inbox_events", "Of the open agents.", labels=["state"])
        for state in ("pending", "parked"):
            inbox.add_metric([state], sum(one.count(state) for one in agents))
        queues = GaugeMetricFamily("lucy_queue_up", "1 while attached.", labels=["queue"])
        for name, problem in daemon.queue_problems.items():
            queues.add_metric([name], not problem)
        chats = GaugeMetricFamily("lucy_chat_up", "1 while connected.", labels=["chat"])
        for name, status in daemon.chats.items():
            chats.add_metric([name], not status.problem)
        yield from (inbox, queues, chats)

    def _spend(self) -> Iterator[Metric]:
        """Not from the ledger, where a call's worst case is corrected: a counter never falls."""
        labels = ["purpose", "model"]
        calls = CounterMetricFamily("lucy_model_calls", "Calls to models.", labels=labels)
        usd = CounterMetricFamily("lucy_spend_usd", "What they cost.", labels=labels)
        tokens = CounterMetricFamily("lucy_tokens", "Their tokens.", labels=[*labels, "type"])
        for about, charge in self._daemon.caps.spent.items():
            calls.add_metric(about, charge.calls)
            usd.add_metric(about, charge.usd)
            for kind in ("prompt", "completion", "cached"):
                tokens.add_metric([*about, kind], getattr(charge, kind))
        yield from (calls, usd, tokens)

    def _observe(self, event: Event) -> None:
        if isinstance(event, Done):
            self._turns.labels(event.kind).observe(event.seconds)
