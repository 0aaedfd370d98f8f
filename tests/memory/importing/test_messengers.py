import json
from io import BytesIO
from zipfile import ZipFile

import pytest

from lucy import LucyError
from lucy.importers import read
from lucy.importers.folders import list_folder
from tests.support.files import fingerprints, items, texts, zipped


def local_times(contents):
    return [f"{item.time.astimezone():%Y-%m-%d %H:%M}" for item in items(contents)]


def spoken(contents):
    return [(item.speaker, item.text) for item in items(contents)]


def chat(*dates):
    return "\n".join(f"{date}, 09:30 - Ana: Hi." for date in dates)


@pytest.mark.parametrize(
    "stamp",
    [
        "15/03/2024, 21:05 - ",
        "3/15/24, 9:05\u202fPM - ",
        "\u200e[15/03/2024, 21:05:09] ",
        "[3/15/24, 9:05:09\u202fPM] ",
        "3/15/24, 9:05:09 PM: ",
        "15.03.24, 21:05 - ",
        "15.03.24, 9:05 abends - ",
        "15/3/2024, 9:05\xa0p.\xa0m. - ",
        "15/03/2024 à 21:05 - ",
        "15/03/24 21.05 - ",
        "15-03-2024 21:05 - ",
        "15.3.2024 klo 21.05 - ",
        "15.03.2024 г., 21:05 ч. - ",
        "15/03/2024, 9:05 in the evening - ",
        "2024-03-15, 9:05 p.m. - ",
        "2024/3/15 晚上9:05 - ",
        "[2024. 3. 15. 오후 9:05:09] ",
        "15/3/67 21:05 - ",
        "\u200f١٥\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ",
    ],
)
def test_whatsapp_is_read_in_each_spelling(reading, stamp):
    found = reading("chat.txt", f"{stamp}Ana Reis: At 10:30: ok?\nOr later.\n{stamp}+351 912: Ok")
    assert spoken(found) == [("Ana Reis", "At 10:30: ok?\nOr later."), ("+351 912", "Ok")]
    assert local_times(found) == ["2024-03-15 21:05"] * 2


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["01/02/24", "13/02/24"], None, "2024-02-01"),
        (["01/02/24", "01/13/24"], "dmy", "2024-01-02"),
        (["11/02/24", "01/03/24"], None, "2024-02-11"),  # the other order goes back in time
        (["24/03/15", "24/03/16"], None, "2024-03-15"),
        (["01.02.24"], None, "2024-02-01"),
        (["02/02/24"], None, "2024-02-02"),
        (["01/02/24"], "mdy", "2024-01-02"),
    ],
)
def test_the_whole_chat_settles_the_order_of_a_date(reading, dates, order, first):
    assert local_times(reading("a.txt", chat(*dates), date_order=order))[0] == f"{first} 09:30"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (chat("01/01/24", "01/02/24"), "line 2: .*01/02/24 is ambiguous.*--date-order"),
        (chat("13/01/24", "01/13/24"), "line 2: 01/13/24 is no"),
        ("15/03/24, 9:05 jioni - Ana: Hi.", "line 1: 'jioni'.*24-hour"),
    ],
)
def test_a_time_that_would_be_a_guess_is_refused(reading, text, cause):
    with pytest.raises(LucyError, match=cause):
        reading("a.txt", text)


def test_midnight_and_noon_are_told_apart(reading):
    text = "3/15/24, 12:05 AM - Ana: One.\n3/15/24, 12:05 PM - Ana: Two."
    assert local_times(reading("a.txt", text)) == ["2024-03-15 00:05", "2024-03-15 12:05"]


def test_whatsapps_own_words_are_left_out_and_a_later_export_adds_only_what_is_new(reading):
    android = [
        "Messages are end-to-end encrypted.",
        'Bo changed the subject to "Trip: May"',
        "Ana: <Media omitted>",
        "Bo: Gone.",
        "Ana: Ok",
        "Ana: Ok",
    ]
    iphone = ["Trip: \u200eMessages are encrypted.", "Ana: Ok", "Ana: Ok", "~\u202fBo: New."]
    first = reading("a.txt", "\n".join(f"15/03/24, 09:30 - {line}" for line in android))
    text = "\r\n".join(f"[15/03/2024, 09:30:07] {line}" for line in iphone)
    later = reading("a.zip", zipped({"_chat.txt": text, "1.jpg": "", "sent.zip": ""}))
    assert (texts(first), spoken(later)[2:]) == (["Gone.", "Ok", "Ok"], [("Bo", "New.")])
    assert fingerprints(first)[1:] == fingerprints(later)[:2]
    assert len(set(fingerprints(first))) == 3


@pytest.mark.parametrize(
    "text", ["[2024-03-15 09:30:00] INFO: Started.", "01/02/2024 09:30 - Saw the dentist."]
)
def test_a_log_or_a_diary_stays_a_document(reading, text):
    assert [item.kind for item in items(reading("a.txt", text))] == ["document"]


def test_an_export_whose_times_are_not_understood_says_so(reading):
    assert "plain text" in reading("WhatsApp Chat.txt", "Friday - Ana: Hi.").notes[0]


SLACK = {
    "users.json": [{"id": "U1", "name": "ana", "profile": {"real_name": "Ana Reis"}}],
    "channels.json": [{"id": "C1", "name": "trip"}],
    "trip/2024-03-15.json": [
        {"ts": "1710494000.1", "user": "U1", "subtype": "channel_join", "text": "joined"},
        {"ts": "1710495000.1", "thread_ts": "1710495000.1", "user": "U1", "text": "<#C1|> &lt;3"},
        {"ts": "1710495001.1", "username": "Bot", "text": "<!here> <http://a.example|Map>"},
    ],
    "trip/2024-03-16.json": [
        {
            "ts": "1710595000.1",
            "thread_ts": "1710495000.1",
            "user": "U2",
            "user_profile": {"real_name": "Bo"},
            "text": "Yes <@U1>",
            "files": [{"name": "plan.pdf"}],
        }
    ],
}


def test_slack_keeps_names_times_and_threads_from_a_zip_or_a_folder(reading, tmp_path):
    data = zipped({name: json.dumps(found) for name, found in SLACK.items()})
    found = reading("a.zip", data)
    assert spoken(found) == [
        ("Ana Reis", "#trip <3"),
        ("Bot", "@here Map (http://a.example)"),
        ("Bo", "Yes @Ana Reis\nAttached: plan.pdf"),
    ]
    first, second, third = items(found)
    assert first.thread == third.thread != second.thread
    assert first.time.isoformat() == "2024-03-15T09:30:00.100000+00:00"
    ZipFile(BytesIO(data)).extractall(tmp_path / "export")
    [folder] = list_folder(tmp_path).files
    assert fingerprints(read(folder)) == fingerprints(found)


def telegram(id, text, **more):
    times = {"date": "2024-03-15T10:30:00", "date_unixtime": "1710495000"}
    return {"id": id, "type": "message", "from": "Ana", "text": text} | times | more


TELEGRAM = {
    "name": "Trip",
    "type": "private_supergroup",
    "id": 7,
    "messages": [
        telegram(1, ["See ", {"type": "text_link", "text": "this", "href": "http://a.example"}]),
        telegram(2, "Sold out.", forwarded_from="Ferries"),
        telegram(3, "", type="service", action="topic_created"),
        telegram(4, "Fish?", reply_to_message_id=3),
        telegram(5, "Yes.", reply_to_message_id=4, from_id="user9") | {"from": None},
        telegram(6, "", photo="1.jpg"),
    ],
}
TELEGRAM_PAGE = """<div class="page_header"><div class="text bold">Trip</div></div>
<div class="page_body chat_page"><div class="message service" id="message-1">15 March</div>
<div class="message default" id="message1"><div class="body">
  <div class="date details" title="15.03.2024 10:30:00 UTC+01:00">10:30</div>
  <div class="from_name">Ana</div><div class="text">See<br>this</div></div></div>
<div class="message default joined" id="message2"><div class="body">
  <div class="date details" title="15.03.2024 10:30:00 UTC+01:00">10:30</div>
  <div class="forwarded body">
    <div class="from_name">Ferries <span class="date details">01.03.2024</span></div>
    <div class="text">Sold out.</div></div></div></div></div>"""


@pytest.mark.parametrize("export", [TELEGRAM, {"chats": {"list": [TELEGRAM]}}])
def test_telegram_keeps_names_times_and_topics(reading, tmp_path, export):
    found = reading("result.json", json.dumps(export))
    assert spoken(found) == [
        ("Ana", "See this (http://a.example)"),
        ("Ana", "Forwarded from Ferries: Sold out."),
        ("Ana", "Fish?"),
        ("user9", "Yes."),
    ]
    assert [item.thread for item in items(found)] == ["telegram:7"] * 2 + ["telegram:7:3"] * 2
    assert items(found)[0].time.isoformat() == "2024-03-15T09:30:00+00:00"
    assert list_folder(tmp_path).files == [tmp_path / "result.json"]


def test_telegrams_pages_hold_the_same_messages_as_its_json(reading):
    found = reading("messages.html", TELEGRAM_PAGE)
    assert spoken(found) == [("Ana", "See\nthis"), ("Ana", "Forwarded from Ferries: Sold out.")]
    assert fingerprints(found) == fingerprints(reading("result.json", json.dumps(TELEGRAM)))[:2]
