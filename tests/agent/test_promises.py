import pytest

from lucy.agent.promises import KINDS, CheckedStream, promised
from tests.support.provider import call


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("Sure, I'll remind you in two hours.", "remind"),
        ("No problem! I’ve set a reminder for 5pm.", "remind"),
        ("Your dentist reminder has been cancelled.", "cancel"),
        ("I've paused my check-ins.", "pause"),
        ("Got it. I have updated my memory.", "save"),
        ("I'll forget that.", "erase"),
        ("I've texted Sam.", "outside"),
        ("Shall I set a reminder?", None),
        ("If you like, I'll remind you tomorrow.", None),
        ('You could write "I\'ll call you later".', None),
        ("I can't set a reminder for the past.", None),
        ("The capital is Lima.", None),
    ],
)
def test_a_claim_is_told_from_an_offer_a_quotation_and_a_denial(reply, kind):
    assert promised(reply, KINDS) == kind


@pytest.mark.parametrize("size", [1, 3, 100])
def test_a_stream_stops_before_a_claim_however_it_is_cut(size):
    shown, reply = [], "I see. Fine, I'll remind you at five. Bye."
    stream = CheckedStream(shown.append, KINDS)
    for at in range(0, len(reply), size):
        stream(reply[at : at + size])
    stream.finish()
    assert "".join(shown) in ("I see. ", "I see. Fine, ")


@pytest.mark.anyio
async def test_an_empty_promise_goes_back_to_the_model_which_can_then_keep_it(lucy, provider):
    promise = "I'll remind you in an hour."
    provider.script(promise, call("schedule", when="in 1 hour", text="Stretch"), promise)
    assert await lucy.send("Nudge me to stretch in an hour.") == [promise]
    assert "That was not sent" in provider.turns[1].last
    assert len((await lucy.call("schedule.list"))["schedules"]) == 1


@pytest.mark.anyio
async def test_a_promise_whose_call_failed_is_marked_if_the_model_insists(lucy, provider):
    provider.default = "I'll remind you then."
    provider.script(call("schedule", when="whenever", text="Stretch"))
    (reply,) = await lucy.send("Nudge me to stretch whenever.")
    assert "nothing was set" in reply
