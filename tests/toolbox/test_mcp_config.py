import json

import pytest

from lucy.errors import LucyError
from lucy.toolbox.mcp.config import Program, Remote, read

URL = "http://127.0.0.1:8000/mcp"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "mcp.json"


@pytest.fixture
def one(file):
    def one(entry):
        file.write_text(json.dumps({"mcpServers": {"a": entry}}))
        return read(file).get("a")

    return one


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("section", ["mcpServers", "servers"])
def test_a_file_reads_the_same_however_it_was_saved(file, encoding, section):
    document = {"inputs": [], section: {"café": {"command": "run", "alwaysAllow": ["x"]}}}
    text = json.dumps(document, indent=2, ensure_ascii=False).replace("\n", "\r\n") + "\r\n"
    file.write_bytes(text.encode(encoding))
    assert read(file) == {"café": Program("run", [], {}, file.parent, 60)}


@pytest.mark.parametrize("content", [b"", b"\r\n", b"\xef\xbb\xbf", b"{}"])
def test_an_empty_file_has_no_servers(file, content):
    file.write_bytes(content)
    assert read(file) == {}


@pytest.mark.parametrize(
    ("entry", "sse", "timeout"),
    [
        ({"serverUrl": URL, "timeout": 90}, False, 90),
        ({"httpUrl": URL, "timeout": 30000}, False, 30),
        ({"url": URL, "type": "streamable-http", "timeout": "2m"}, False, 120),
        ({"url": URL, "transport": "streamableHttp", "disabled": False}, False, 60),
        ({"url": URL, "type": "sse", "headers": None}, True, 60),
    ],
)
def test_other_clients_spellings_are_understood(one, entry, sse, timeout):
    assert one(entry) == Remote(URL, {}, sse, timeout)


def test_variables_and_the_home_folder_are_expanded_once(one, monkeypatch, tmp_path):
    monkeypatch.setenv("KEY", "${HOME} x")
    monkeypatch.setenv("HOME", "/home/ann")
    env = {"A": "${env:KEY}", "B": "${ABSENT:-b}", "C": 8, "D": True, "E": "$KEY"}
    assert one({"command": "run ${KEY} '~/a b'", "env": env, "cwd": "sub"}) == Program(
        "run",
        ["${HOME} x", "/home/ann/a b"],
        {"A": "${HOME} x", "B": "b", "C": "8", "D": "true", "E": "$KEY"},
        tmp_path / "sub",
        60,
    )


def test_a_disabled_server_is_left_out_even_if_broken(one):
    assert one({"disabled": True, "url": "${ABSENT}"}) is None
    assert one({"enabled": False, "command": "run"}) is None


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("hunter2", "must be an object"),
        ({"command": "run", "url": URL}, "either"),
        ({"command": "run", "args": "hunter2"}, '"args" must be a list'),
        ({"command": "run 'hunter2"}, "open quote"),
        ({"command": "run", "env": ["K=hunter2"]}, '"env" must be an object'),
        ({"command": "run", "env": {"K": "hunter2${ABSENT}"}}, "${ABSENT} is not set"),
        ({"command": "run", "env": {"K": "${input:key}"}}, "cannot ask"),
        ({"command": "run", "timeout": -1}, '"timeout"'),
        ({"command": "run", "disabled": "hunter2"}, "true or false"),
        ({"url": "hunter2"}, "http://"),
        ({"url": URL, "type": "hunter2"}, '"type"'),
        ({"url": URL, "headers": {"K": "hunter2\nx"}}, "one line"),
    ],
)
def test_a_broken_entry_names_its_cause_and_no_value(one, entry, cause):
    assert cause in one(entry)
    assert "hunter2" not in one(entry)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"servers": {\n// hunter2\n}}', "Line 2"),
        (b'["hunter2"]', "lists no servers"),
        (b'{"a": {"command": "hunter2"}}', "lists no servers"),
        (b'{"servers": {"a": {}}, "mcpServers": {"a": {}}}', "'a' is there twice"),
        (b'{"servers": "hunter2\xe9"}', "UTF-8"),
    ],
)
def test_a_broken_file_names_its_cause_and_no_value(file, content, cause):
    file.write_bytes(content)
    with pytest.raises(LucyError, match=cause) as raised:
        read(file)
    assert "hunter2" not in str(raised.value)
