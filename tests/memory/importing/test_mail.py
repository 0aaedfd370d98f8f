from email.message import EmailMessage

import pytest

from lucy import LucyError
from tests.support.files import fingerprints, items, texts, zipped

HEAD = b"From: ana@example.com\nDate: Fri, 15 Mar 2024 09:30:00 +0100\n"


def mail(body, id="1", day=15, **headers):
    message = EmailMessage()
    date = f"{day} Mar 2024 09:30:00 +0100"
    usual = {"From": '"Réis, Ana" <ana@example.com>', "Date": date, "Message_ID": f"<{id}@x>"}
    for name, value in (usual | headers).items():
        message[name.replace("_", "-")] = value
    message.set_content(body, cte="quoted-printable")
    return message


def mbox(*messages):
    escaped = (bytes(message).replace(b"\nFrom ", b"\n>From ") for message in messages)
    return b"".join(b"From 1@xxx Fri Mar 15 08:30:00 +0000 2024\n%b\n" % one for one in escaped)


def bodies(contents):
    return [text.partition("\n\n")[2] for text in texts(contents)]


@pytest.mark.parametrize("name", ["a.eml", "1710495000.M1.host"])
def test_mail_is_decoded_and_its_attachments_are_read_or_named(reading, name):
    message = mail("Café at ten.", Subject="Sábado", To="bo@example.com")
    message.add_alternative("<p>Café at ten.</p>", subtype="html")
    message.add_attachment(b"a,b\n1,2", "application", "octet-stream", filename="preços.csv")
    message.add_attachment(b"\x89PNG" * 900, "image", "png", filename="map.png")
    message.add_attachment(b"Broken", "application", "pdf", filename="bill.pdf")
    said, attached = items(found := reading(name, bytes(message)))
    assert (said.kind, said.speaker, said.role) == ("message", "Réis, Ana", None)
    assert said.time.isoformat() == "2024-03-15T08:30:00+00:00"
    assert said.text == (
        "Subject: Sábado\nFrom: Réis, Ana <ana@example.com>\nTo: bo@example.com\n"
        "Attached: preços.csv, map.png, bill.pdf\n\nCafé at ten."
    )
    assert (attached.kind, attached.text) == ("document", "preços.csv\n\n| a | b |\n\n| 1 | 2 |")
    assert "'bill.pdf': this is a broken PDF" in found.notes[0]


@pytest.mark.parametrize(
    ("rest", "body"),
    [
        (b"Content-Type: text/plain; charset=iso-8859-1\n\nCaf\xe9 \x80", "Café €"),
        (b"Content-Type: text/plain; charset=utf-8\n\nCaf\xc3\xa9 \xff", "Café \ufffd"),
        (
            b"Content-Type: text/plain; charset=iso-2022-jp\n\n" + "日本".encode("iso2022_jp"),
            "日本",
        ),
        (b"Content-Type: text/plain; format=flowed\n\nOne \nline.\nTwo.", "One line.\nTwo."),
        (b"Content-Type: text/html\n\n<title>x</title><p>10<sup>6</sup><p>Bye", "10^6\nBye"),
        (b"Content-Type: multipart/mixed\n\nNo boundary.", "No boundary."),
        (b"Content-Transfer-Encoding: base64 \n\nSGku", "Hi."),
    ],
)
def test_each_kind_of_body_becomes_text(reading, rest, body):
    assert bodies(reading("a.eml", HEAD + rest)) == [body]


def test_a_forwarded_message_keeps_its_author(reading):
    outer = mail("See this.")
    outer.add_attachment(mail("Gate 4.", From="Air <air@example.com>"))
    [body] = bodies(reading("a.eml", bytes(outer)))
    assert body.startswith("See this.\n\nForwarded message:\nFrom: Air <air@example.com>\nDate: ")
    assert body.endswith("Gate 4.")


def test_a_mailbox_keeps_threads_and_drops_spam_and_repeated_quotes(reading):
    quoting = "Yes.\n\nOn 15 March at 09:30, Ana wrote:\n> Ferry?"
    answer = mail(quoting, "2", 16, From="user <bo@example.com>", In_Reply_To="<1@x>")
    last, other = mail("Good.", "3", 17, In_Reply_To="<2@x>"), mail("Rent.", "4", 18)
    box = mbox(last, answer, mail("Ferry?\nFrom Porto."), other, mail("$", X_Gmail_Labels="Spam"))
    found = reading("a.mbox", box)
    assert bodies(found) == ["Ferry?\nFrom Porto.", "Yes.", "Good.", "Rent."]
    threads = [item.thread for item in items(found)]
    assert threads[0] == threads[1] == threads[2] != threads[3]
    assert (items(found)[1].speaker, items(found)[1].role) == ("user (a contact)", None)
    assert found.notes == ["messages passed over as spam or trash: 1."]
    alone = reading("a.eml", bytes(answer))
    assert (bodies(alone), fingerprints(alone)) == ([quoting], fingerprints(found)[1:2])
    assert texts(reading("a.zip", zipped({"Takeout/Mail/All.mbox": box}))) == texts(found)


def test_a_message_in_an_undeclared_encoding_waits_for_the_option(reading):
    old = HEAD + b"\nCaf\xe9"
    with pytest.raises(LucyError, match=r"not UTF-8.*--encoding"):
        reading("a.eml", old)
    found = reading("a.mbox", box := mbox(mail("Tea"), old))
    assert bodies(found) == ["Tea"] and "--encoding" in found.notes[0]
    assert bodies(reading("a.mbox", box, encoding="latin-1")) == ["Tea", "Café"]


def test_what_is_not_mail_is_refused(reading):
    with pytest.raises(LucyError, match="not mail"):
        reading("a.eml", "Just words.")
