from datetime import UTC, datetime, timedelta

import pytest

from lucy.clock import living_in, local_zone, zone_named

NOON = datetime(2031, 7, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize("name", ["America/New_York", "america/new_york", "New York"])
def test_a_zone_is_known_in_any_case_and_by_its_city(name):
    assert zone_named(name).key == "America/New_York"


@pytest.mark.parametrize("system_has_zones", [True, False])
def test_local_time_is_the_owners_and_then_the_machines_again(system_has_zones, monkeypatch):
    if not system_has_zones:
        monkeypatch.setattr("lucy.clock.TZPATH", ())
    before = NOON.astimezone().utcoffset(), local_zone()
    with living_in("Asia/Kathmandu"):
        assert NOON.astimezone().utcoffset() == timedelta(hours=5, minutes=45)
        assert local_zone().key == "Asia/Kathmandu"
    assert (NOON.astimezone().utcoffset(), local_zone()) == before


@pytest.mark.anyio
async def test_the_models_clock_and_schedules_are_in_the_owners_zone(start, provider):
    async with start(user__zone="Pacific/Kiritimati") as lucy:
        await lucy.send("Hello", zone="UTC")  # as from a browser that hides its own
        added = await lucy.call("schedule.add", text="Stretch", when="tomorrow at 9am")
    assert "-03-03 02:00 +14" in str(provider.requests[-1])
    assert added["zone"] == "Pacific/Kiritimati"
    assert datetime.fromisoformat(added["due"]).astimezone(UTC).hour == 19
