import json
import time

import pytest

from lucy import LucyError
from lucy.importers import read, transcripts
from lucy.service.methods.importing import Item
from lucy.service.methods.table import LONGEST_TEXT

HELLO = {"id": "1", "time": "2024-03-15T09:30:00Z", "speaker": "user", "text": "Café at ten?"}
OK = {"speaker": "Ana", "text": "ok"}


@pytest.fixture
def items(tmp_path):
    def items(*rows, name="talk.jsonl"):
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows)
        (tmp_path / name).write_bytes(b"\n".join(lines))
        return read(tmp_path / name).items

    return items


@pytest.fixture(autouse=True)
def two_hours_ahead():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def prints(items):
    return [item["fingerprint"] for item in items]


def test_lines_become_items_that_the_daemon_accepts(items, tmp_path):
    hello, ok = (Item(**item) for item in items(HELLO, OK))
    assert (hello.source_id, hello.role) == ("1", "user")
    assert hello.source == str(tmp_path.resolve() / "talk.jsonl")
    assert (ok.speaker, ok.role, ok.time, ok.thread) == ("Ana", None, None, hello.thread)
    assert transcripts.LONGEST_TEXT == LONGEST_TEXT


@pytest.mark.parametrize(
    "rows",
    [
        [b"\xef\xbb\xbf" + json.dumps(HELLO).encode() + b"\r", b"\r", b"  "],
        [{f" {key.upper()}": value for key, value in HELLO.items()}],
        [HELLO | {"id": 1, "speaker": "User ", "thread": None, "mood": ["fine"]}],
        [HELLO | {"id": 1.0, "thread": float("nan")}],
        [{}, {"speaker": "", "text": " "}, HELLO],
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(items, rows):
    assert items(*rows) == items(HELLO)


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-15 11:30",
        "2024/03/15 11:30",
        "15/03/2024 11:30",
        "3/15/2024 11:30 AM",
        "15.03.2024 11:30",
        "March 15th, 2024 at 11:30am",
        "Fri, 15 Mar 2024 09:30:00 GMT",
        "2024-03-15 09:30:00 UTC",
        "Fri Mar 15 2024 10:30:00 GMT+0100 (Central European Standard Time)",
        1710495000,
        "1710495000",
        1710495000000,
    ],
)
def test_any_clear_spelling_of_a_time_is_the_same_moment(items, written):
    assert items(HELLO | {"time": written}) == items(HELLO)


def test_a_date_that_starts_with_its_year_is_not_ambiguous(items):
    assert items(OK | {"time": "2024/01/02 12:00"})[0]["time"] == "2024-01-02T10:00:00+00:00"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (OK | {"time": "01/02/2024"}, "'01/02/2024' is ambiguous"),
        (OK | {"time": "24-01-13"}, "ambiguous"),
        (OK | {"time": "March 15"}, "not a whole date"),
        (OK | {"time": 45366}, "not a whole date"),
        (OK | {"time": "2024-03-15 09:30 IST"}, "offset"),
        (OK | {"text": ["ok"]}, '"text" must be a string'),
        (OK | {"speaker": "x" * 1001}, "longer than"),
        ({"text": "ok"}, '"speaker" is missing'),
        ({"speaker": "Ana", "content": "ok"}, '"text" is missing'),
        (b'{"speaker": "Ana", "te', "not JSON"),
        (b"[]", "not an object"),
        (b'{"speaker": "Ana", "text": "Caf\xe9"}', "not UTF-8"),
    ],
)
def test_a_bad_line_is_named_with_its_file_and_cause(items, row, cause):
    with pytest.raises(LucyError, match=rf"talk\.jsonl, line 3: .*{cause}"):
        items(HELLO, b"", row)


def test_a_repeated_line_is_two_messages(items):
    assert len(set(prints(items(OK, OK)))) == 2


def test_a_renamed_and_grown_file_keeps_its_fingerprints_and_thread(items):
    before, after = items(HELLO, OK), items(HELLO, OK, OK, name="renamed.ndjson")
    assert prints(after)[:2] == prints(before)
    assert after[2]["thread"] == before[0]["thread"]


def test_saving_again_in_another_unicode_form_changes_the_text_but_not_the_fingerprint(items):
    text = "Cafe\u0301\u00a0at ten? "
    [item] = items(HELLO | {"text": text})
    assert (item["text"], prints([item])) == (text, prints(items(HELLO)))


def test_the_same_words_in_another_conversation_are_another_message(items):
    assert not {*prints(items(HELLO, OK))} & {*prints(items(HELLO | {"text": "Tea?"}, OK))}


def test_a_line_separator_inside_a_text_does_not_end_its_line(items):
    [item] = items('{"speaker": "Ana", "text": "one\u2028two"}'.encode())
    assert item["text"] == "one\u2028two"
