import re

import pytest

from lucy import LucyError
from lucy.home import Home
from tests.support.daemon import running

pytestmark = pytest.mark.anyio


async def refusal(starting):
    with pytest.raises(LucyError) as raised:
        async with starting:
            pass
    assert "\n" not in str(raised.value)
    return str(raised.value)


async def test_a_second_daemon_is_refused_and_the_first_carries_on(lucy, start):
    assert "lucy stop" in await refusal(start())
    assert await lucy.send("Hello.") == ["OK."]


async def test_nothing_is_readable_by_others_in_a_home_that_was_made_open(home, start):
    home.path.mkdir()
    home.path.chmod(0o755)
    async with start() as lucy:
        await lucy.send("Hello.", agent="divorce")
        assert [path.name for path in home.path.iterdir() if path.stat().st_mode & 0o077] == []


async def test_a_bad_setting_is_refused_by_name(start):
    assert "heartbeat.every" in await refusal(start(heartbeat__every="often"))


@pytest.mark.parametrize("mode", ["native", "guided"])
async def test_a_window_too_small_is_refused_with_a_size_that_works(start, provider, mode):
    advice = await refusal(start(window=1000, model__tool_mode=mode))
    enough = int(re.search(r"context_window to at least (\d+)", advice)[1])
    async with start(window=enough) as lucy:
        for _ in range(4):
            assert await lucy.send("And on it goes. " * 100) == ["OK."]
    assert not provider.refusals


async def test_a_broken_prompt_override_is_refused_by_name(start, home):
    home.prompts.mkdir(parents=True)
    (home.prompts / "system.j2").write_text("{{ no_such_value }}")
    assert "system.j2" in await refusal(start())


async def test_a_home_that_cannot_be_used_is_refused_with_advice(home, env):
    assert "shorter LUCY_HOME" in await refusal(running(Home(home.path / ("deep" * 30))))
    (home.path / "file").touch()
    assert "LUCY_HOME" in await refusal(running(Home(home.path / "file")))


async def test_status_never_shows_the_key(lucy, provider):
    assert provider.key not in str(await lucy.call("status"))
