"""A subscriber's troubles never reach the agent that it listens to."""

from lucy.events import Delta, Reply
from lucy.service.subscribers import Subscribers


def test_a_subscriber_that_has_stopped_reading_does_not_disturb_the_others():
    subscribers, events = Subscribers(), [Delta("Hel", "key"), Reply("Hello.", "key")]
    with (
        subscribers.subscribe("main", unprompted=True, thoughts=False) as left,
        subscribers.subscribe("main", unprompted=True, thoughts=False) as stayed,
        stayed,
    ):
        left.close()
        for event in events:
            subscribers.publish("main", event)
        assert [stayed.receive_nowait() for _ in events] == events
