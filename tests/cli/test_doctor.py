import json
import sqlite3
from contextlib import closing

import anyio
import pytest

from lucy.cli.checks import OF_SETTINGS, examine
from lucy.model.embedded.weights import place_of_weights
from lucy.settings.schema import EmbeddedSettings
from lucy.store.sqlite.agent import AgentStore
from lucy.store.sqlite.home import HomeStore
from tests.support.brokers import PASSWORD, Redis, attach
from tests.support.needs import free_port
from tests.support.provider import Fail
from tests.support.site import Site

pytestmark = pytest.mark.anyio


@pytest.fixture
def doctor(home, configure, monkeypatch):
    """Its findings in one state, as `check: detail`."""
    monkeypatch.setattr("lucy.cli.checks.configure_logging", lambda _: None)

    async def doctor(state="failed", **settings):
        configure(**settings)
        await examine(home, (findings := []).append)
        return [f"{one.check}: {one.detail}" for one in findings if one.state == state]

    return doctor


def test_it_starts_no_daemon_and_its_one_request_is_announced_and_counted(fresh, home, provider):
    done = fresh("doctor", "--json")
    report = json.loads(done.stdout)
    assert report["ok"]
    assert {"check": "daemon", "state": "ok", "detail": "Not running."} in report["checks"]
    assert "one tiny request" in done.stderr
    assert not home.socket.exists()
    with closing(HomeStore(home.database)) as store:
        [spend] = store.ledger.since("")
    assert (spend.purpose, spend.calls, len(provider.requests)) == ("probe", 1, 1)

    failed = fresh("doctor", code=1, LUCY_MODEL__API_KEY="wrong-key-5512")
    assert "Check model.api_key" in failed.stdout
    assert "wrong-key-5512" not in failed.stdout + failed.stderr
    assert failed.stderr.endswith("lucy: 1 check failed.\n")


def test_it_works_beside_a_daemon_and_names_settings_that_differ(cli):
    lines = cli("doctor", LUCY_HEARTBEAT__EVERY="1h").stdout
    assert f"Running, as pid {cli.client().status()['pid']}" in lines
    assert "other settings: heartbeat.every" in lines
    assert cli("send", "Hello.").stdout == "OK.\n"


async def test_a_search_provider_is_tried(doctor):
    with Site() as site:
        site.serve("/search", status=403)  # as SearXNG answers while JSON is not enabled
        [failure] = await doctor(web__search="searxng", web__api_base=site.url(""))
        assert failure.startswith("search: ") and "search.formats" in failure
        site.serve("/search", '{"results": []}', "application/json")
        assert "search: searxng answered." in await doctor("ok")


async def test_voice_is_checked_and_nothing_is_downloaded(doctor, tmp_path, monkeypatch):
    monkeypatch.setattr("lucy.cli.checks.OF_SETTINGS", {"voice": OF_SETTINGS["voice"]})
    monkeypatch.setattr("lucy.cli.model_checks.is_installed", lambda: False)
    assert any("extra `voice`" in one for one in await doctor("note"))
    monkeypatch.setattr("lucy.cli.model_checks.is_installed", lambda: True)
    notes = await doctor("note", voice__local="nobody/whisper")
    assert "voice: nobody/whisper is fetched at the first voice note." in notes
    [failure] = await doctor(voice__local=str(folder := tmp_path / "whisper"))
    assert "Fix voice.local" in failure
    folder.mkdir()
    (folder / "model.bin").touch()
    assert f"voice: {folder} is on disk." in await doctor("ok")
    with Site() as site:
        site.serve("/audio/transcriptions", status=401)
        hosted = {"voice__name": "openai/whisper-1", "voice__api_key": "key"}
        [failure] = await doctor(voice__api_base=site.url(""), **hosted)
        assert "voice.api_key" in failure
        site.serve("/audio/transcriptions", '{"text": ""}', "application/json")
        assert "voice: openai/whisper-1 answered." in await doctor("ok")


async def test_at_the_cap_no_request_is_made(doctor, provider):
    [failure] = await doctor(budget__tokens_per_day=5)
    assert "budget.tokens_per_day" in failure
    assert not provider.requests


async def test_each_named_model_is_tried_and_a_small_window_is_found(doctor, provider):
    provider.outage = Fail(404)
    failures = await doctor(model__fallbacks="openai/spare")
    assert [line.split()[1] for line in failures] == ["openai/stand-in", "openai/spare"]
    [failure] = await doctor(window=600)
    assert "Raise model.context_window" in failure


async def test_a_retired_model_gets_a_warning(doctor):
    notes = await doctor("note", model__fallbacks="openai/gpt-4-0613")
    [warning] = [note for note in notes if "retired" in note]
    assert "openai/gpt-4-0613 was retired on 2026-10-23" in warning


async def test_local_models_are_looked_for_and_never_fetched(doctor, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    notes = await doctor("note", model__fallbacks="embedded", embedding__local="nobody/nothing")
    assert sum("is downloaded" in note for note in notes) == 2
    assert not [*tmp_path.iterdir()]
    (weights := place_of_weights(EmbeddedSettings())).parent.mkdir()
    weights.touch()
    assert any("weights of the embedded model" in line for line in await doctor("ok"))
    model, embedder = await doctor(
        embedded__model=tmp_path / "absent.gguf", embedding__local=tmp_path / "absent"
    )
    assert "Name a GGUF file" in model and "Fix embedding.local" in embedder


async def test_bad_settings_and_stores_are_each_named_with_a_remedy(doctor, home):
    home.create()
    for name in ("damaged", "newer", "sound"):
        AgentStore(home.agent(name)).close()
    with (home.agent("damaged") / "agent.db").open("r+b") as file:
        file.seek(3 * 4096)
        file.write(b"rubbish" * 1000)
    with closing(sqlite3.connect(home.agent("newer") / "agent.db")) as connection:
        connection.execute("PRAGMA user_version = 999")
    home.config.write_text("[model]\nnmae = 'x'\n")
    home.config.chmod(0o644)
    home.path.chmod(0o755)
    exposed, damaged, newer, config = await doctor()
    assert "chmod 700" in exposed
    assert "lucy restore FILE --replace --agent damaged" in damaged
    assert "Upgrade" in newer
    assert "Did you mean model.name?" in config
    assert not [*home.path.rglob("*-wal")]


@pytest.mark.slow
async def test_a_chroma_server_and_brokers_are_tried(doctor, home, tmp_path):
    from tests.store.test_chroma_server import Server

    chroma, redis = Server(tmp_path), Redis(tmp_path)
    attach(
        home,
        {"name": "good", "url": redis.url(), "source": "a"},
        {"name": "locked", "url": redis.url("not-the-password"), "source": "b"},
        {"name": "absent", "url": f"redis://127.0.0.1:{free_port()}", "source": "c"},
    )
    await anyio.to_thread.run_sync(redis.start)
    try:
        down, locked, absent = await doctor(chroma__url=chroma.url)
        await anyio.to_thread.run_sync(chroma.start)
        try:
            sound = await doctor("ok")
        finally:
            chroma.stop()
    finally:
        redis.close()
    assert "Check chroma.url" in down
    assert "locked" in locked and "absent" in absent
    assert PASSWORD not in locked and "not-the-password" not in locked
    assert {"queue: good answered.", "chroma: The Chroma server answered."} <= {*sound}
