"""A listener's troubles never reach the agent that it listens to."""

from contextlib import closing

from lucy.events import Reply, Text
from lucy.service.hub import Hub
from lucy.service.post import Post
from lucy.store.sqlite.agent import AgentStore


def test_a_listener_that_has_stopped_reading_does_not_disturb_the_others(tmp_path):
    hub, events = Hub(Post([])), [Text("Hel", "key"), Reply("Hello.", "key")]
    with (
        closing(AgentStore(tmp_path)) as store,
        hub.listen("main", unprompted=True, thoughts=False) as left,
        hub.listen("main", unprompted=True, thoughts=False) as stayed,
        stayed,
        hub.awaiting("main", "key"),
    ):
        left.close()
        for event in events:
            hub.publish("main", store.outbox, event)
        assert [stayed.receive_nowait() for _ in events] == events
