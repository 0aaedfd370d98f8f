import os
from unittest.mock import patch

import pytest

from lucy.errors import LucyError
from lucy.settings.credentials import credential_variables
from lucy.settings.schema import check_settings
from lucy.settings.sources import differences, fingerprints, read_raw


@pytest.mark.parametrize("name", ["model.api_key", "LUCY_MODEL__API_KEY"])
@pytest.mark.parametrize("content", [b"sk-1", b"sk-1\n", b"\xef\xbb\xbfsk-1\r\n"])
def test_a_credential_overrides_a_setting_and_is_not_compared(
    home, env, credentials, name, content
):
    with patch.dict(os.environ, credentials({name: content})):
        raw = read_raw(home)
        assert credential_variables() == {}
    assert check_settings(raw).model.api_key.get_secret_value() == "sk-1"
    ours = fingerprints(read_raw(home) | {"log": {"level": "debug"}})
    assert differences(ours, fingerprints(raw)) == ["log.level"]


def test_other_files_are_variables_or_left_alone(home, credentials):
    files = {"ANTHROPIC_API_KEY": b"sk-2\n", "client.key": b"\xff\0", "model.name": b"\n"}
    with patch.dict(os.environ, credentials(files)):
        assert credential_variables() == {"ANTHROPIC_API_KEY": "sk-2"}
        assert read_raw(home) == {}


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        ({"model.apikey": b"sk-3"}, "Did you mean model.api_key"),
        ({"model.api_key": "sk-3".encode("utf-16")}, "Save it as UTF-8"),
    ],
)
def test_a_bad_credential_is_named_and_not_quoted(home, credentials, files, complaint):
    with patch.dict(os.environ, credentials(files)), pytest.raises(LucyError) as refusal:
        check_settings(read_raw(home))
    assert complaint in str(refusal.value)
    assert "sk-3" not in str(refusal.value)


def test_a_folder_that_has_gone_holds_no_credentials(home, monkeypatch, tmp_path):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path / "gone"))
    assert read_raw(home) == {}
