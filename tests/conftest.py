import os
import signal
import tempfile
from pathlib import Path

import pytest
import structlog

from lucy.agent.tools import built_in_tools
from lucy.home import Home
from lucy.model.embeddings import make_embedder
from lucy.model.embeddings.files import obtain, on_disk
from lucy.settings.schema import EmbeddingSettings
from lucy.toolbox.functions import bind_tool
from tests.support.daemon import ManualClock, environment, running
from tests.support.light import LightEmbedder
from tests.support.provider import Provider

PROVIDER_PREFIXES = ("LUCY_", "OPENAI_", "ANTHROPIC_", "AZURE_", "OLLAMA_", "GEMINI_", "LITELLM_")
PROVIDER_SUFFIXES = ("_API_KEY", "_API_BASE", "_BASE_URL", "_TOKEN", "_ACCESS_KEY")

for name in os.environ.keys() - {"LUCY_TEST_REQUIRE_ALL"}:
    if name.startswith(PROVIDER_PREFIXES) or name.endswith(PROVIDER_SUFFIXES):
        del os.environ[name]

# A run started in the background ignores SIGINT, and the commands that tests interrupt would too.
signal.signal(signal.SIGINT, signal.default_int_handler)

# By default a logged exception is drawn with all its locals, which holds the loop for seconds.
structlog.configure(
    [structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)]
)


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def home():
    # Not tmp_path: the path of a socket is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory(prefix="lucy-", dir="/tmp") as folder:
        yield Home(Path(folder) / "home")


@pytest.fixture
def env(home, provider, monkeypatch):
    """Points this process, and its children, at the home and the provider."""
    variables = environment(home, provider)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables


@pytest.fixture
def configure(env, provider, monkeypatch):
    """`configure(heartbeat__every="1h")`, before a daemon starts. `window` sets both ends."""

    def configure(window=None, **settings):
        if window:
            provider.window = settings["model__context_window"] = window
        for name, value in settings.items():
            monkeypatch.setenv(f"LUCY_{name.upper()}", str(value))

    return configure


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def light_embedder(request, monkeypatch):
    """Takes the default embedder's place, unless the test is marked `meaning` or `model`."""

    def make(settings, *rest):
        default = settings == EmbeddingSettings()
        if default and not any(map(request.node.get_closest_marker, ("meaning", "model"))):
            return LightEmbedder()
        if default and not request.node.get_closest_marker("slow"):
            settings = EmbeddingSettings(multilingual="off")  # it is a large download
        return make_embedder(settings, *rest)

    monkeypatch.setattr("lucy.service.daemon.make_embedder", make)


@pytest.fixture
def start(home, env, clock, configure, light_embedder):
    """`async with start(window=4096) as lucy` runs a daemon in this process, on `clock`."""

    def start(**settings):
        configure(**settings)
        return running(home, clock)

    return start


@pytest.fixture
def using(start, provider, monkeypatch):
    """`async with using("gemini/…") as lucy` reaches the stand-in in that provider's format."""
    for name, value in provider.variables.items():
        monkeypatch.setenv(name, value)

    def using(model, at=None, **settings):
        named = {"model__name": model, "model__api_base": provider.base(at or model)}
        return start(**{"window": 32000} | named | settings)

    return using


@pytest.fixture
async def lucy(start):
    async with start() as lucy:
        yield lucy


@pytest.fixture
def add_tools(monkeypatch):
    """Offers more tools, beside the built-in ones, in a daemon that starts afterwards."""

    def add_tools(*tools):
        offered = [*built_in_tools(), *(bind_tool(tool, "plug-in") for tool in tools)]
        monkeypatch.setattr("lucy.service.daemon.built_in_tools", lambda: offered)

    return add_tools


def pytest_configure(config):
    # litellm raises this one for every chunk of a stream.
    config.addinivalue_line("filterwarnings", "ignore::pydantic.PydanticDeprecatedSince211")
    # And this one for each of its own types, in every worker.
    config.addinivalue_line("filterwarnings", "ignore:Items? .* using the `ReadOnly` qualifier")


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session):
    """The real embedder is fetched before the workers start, so that no test races its download."""
    name = EmbeddingSettings().local
    # Workers look too: that settles where the hub's cache is, before a test moves HOME.
    if not on_disk(name) and not hasattr(session.config, "workerinput"):
        try:
            obtain(name, lambda done, total: None)
        except Exception as error:
            print(f"Cannot download {name} ({type(error).__name__}). Tests that need it will fail.")
