import pytest

from tests.support.chats import FakeChat


@pytest.fixture
def chat(home, monkeypatch):
    """1 and 9 are owners, and 2 and 3 are guests."""
    home.create()
    home.config.write_text(
        '[[chats]]\nservice = "telegram"\ntoken = "1:x"\nowners = [1, 9]\nguests = ["2", "3"]\n'
    )
    fake = FakeChat()
    monkeypatch.setattr("lucy.channels.chats.channel.connector", lambda _: fake.connect)
    return fake
