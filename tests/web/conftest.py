import pytest

from tests.support.site import Site


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
def online(start, site):
    """`async with online() as lucy` runs a daemon that may read the site."""
    return lambda **more: start(**{"web__read": True, "web__allow": site.host} | more)


@pytest.fixture
def use(provider):
    """Has the model make a call in a turn of its own. Its result, or None if the owner is asked."""

    async def use(lucy, made, saying="Go on.", **params):
        provider.script(made)
        replies = await lucy.send(saying, **params)
        return None if "May I run" in "".join(replies) else provider.turns[-1].results[-1]

    return use
