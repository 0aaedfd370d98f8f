import re
import tomllib
from datetime import timedelta

import pytest

from lucy import LucyError
from lucy.home import shipped
from lucy.model.profile import profile_of
from lucy.settings.chats import SERVICES
from lucy.settings.durations import parse_duration
from lucy.settings.schema import Settings, check_settings
from lucy.settings.sources import fingerprints, read_raw


@pytest.fixture
def load(home):
    def load(text):
        home.create()
        home.config.write_text(text)
        return check_settings(read_raw(home))

    return load


def test_the_environment_overrides_the_file_key_by_key(load, monkeypatch):
    monkeypatch.setenv("LUCY_MODEL__CONTEXT_WINDOW", "5000")
    model = load('[model]\nname = "a/b"\ncontext_window = 4000').model
    assert (model.name, model.context_window) == ("a/b", 5000)


def test_a_key_lying_in_the_environment_chooses_no_model(load, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    profile = profile_of(load(""))
    assert profile.embedded
    assert profile.small


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[model]\nnmae = "x"', "Did you mean model.name?"),
        ('[hartbeat]\nevery = "1h"', "Did you mean heartbeat.every?"),
        ("[heartbeat]\nevery = 15", "heartbeat.every: expected a duration"),
        ("[model]\ncontext_window = -1", "model.context_window"),
        ('[model]\ntool_mode = "psychic"', "'native' or 'guided'"),
        (
            '[user]\nzone = "Europe/Olso"',
            "user.zone: 'Europe/Olso' is no time zone. The nearest",
        ),
        ('[user]\nzone = "../../etc/passwd"', "Write one as Europe/Oslo"),
        ('[user]\nzone = "GMT+2"', "is no time zone"),
        ('model = "gpt"', "Bad setting model"),
        ("[model", "config.toml"),
    ],
)
def test_a_mistake_gets_one_line_that_names_it(load, text, said):
    with pytest.raises(LucyError, match=re.escape(said)) as raised:
        load(text)
    assert "\n" not in str(raised.value)


def test_the_shipped_file_is_the_defaults_and_each_example_in_it_is_valid(load):
    text = shipped("config", "config.toml").read_text()
    assert load(text) == Settings()
    examples = tomllib.loads(re.sub(r"(?m)^# (\w+ = |\[+[\w.]+\]+$)", r"\1", text))
    [shown] = examples["chats"]
    # An entry has one secret, given in one way.
    shown = {key: value for key, value in shown.items() if not key.endswith("_file")}
    examples["chats"] = [
        {key: value for key, value in shown.items() if key in keys.model_fields}
        | {"service": service, "name": service}
        | ({} if service == shown["service"] else {"owners": [], "guests": []})
        | ({"token": None} if service == "matrix" else {})
        for service, keys in SERVICES.items()
    ]
    assert check_settings(examples).tasks == Settings().tasks


@pytest.mark.parametrize(
    ("text", "seconds"), [("10s", 10), ("1h30m", 5400), ("2 days", 172800), ("250ms", 0.25)]
)
def test_durations_are_read_as_people_write_them(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "15", "0s", "-1m", "soon", "999999999w"])
def test_anything_else_is_not_a_duration(text):
    with pytest.raises(ValueError, match="expected a duration"):
        parse_duration(text)


def test_a_value_has_one_fingerprint_whether_from_the_file_or_the_environment():
    from_file = {"heartbeat": {"backoff": False}, "model": {"context_window": 4096}}
    from_variables = {"heartbeat": {"backoff": "false"}, "model": {"context_window": "4096"}}
    assert fingerprints(from_file) == fingerprints(from_variables)


@pytest.mark.parametrize(
    ("name", "window"), [("gpt-4o", 32000), ("openai/gpt-4", 8192), ("openai/unheard-of", 8192)]
)
def test_the_default_window_is_the_models_own_up_to_a_cap(name, window):
    profile = profile_of(check_settings({"model": {"name": name}}))
    assert (profile.window, profile.small) == (window, False)


@pytest.mark.parametrize("heading", ["[queues]", "[[queue]]"])
def test_a_list_with_the_wrong_heading_is_shown_the_right_one(load, heading):
    with pytest.raises(LucyError, match=r"\[\[queues\]\]"):
        load(f'{heading}\nurl = "redis://localhost"\nsource = "in"')
