"""Whose mail is believed."""

from datetime import UTC, datetime, timedelta
from email import message_from_bytes

import pytest

from lucy.channels.chats.email.inbox import read_mail
from lucy.channels.chats.email.proof import TurnedDownError, UndecidedError, claimed_sender
from lucy.settings.chats.email import EmailSettings
from tests.support.mail import LUCY, letter, running_dns, signed

ANN = "ann@example.org"


@pytest.fixture(scope="module")
def dns():
    with running_dns() as server:
        yield server


@pytest.fixture
def read(dns):
    def read(data, sender=ANN, after=timedelta(), **more):
        servers = {"imap": "127.0.0.1", "smtp": "127.0.0.1", "nameserver": dns.address}
        settings = EmailSettings(service="email", address=LUCY, password="x", **servers, **more)
        return read_mail(data, sender, datetime.now(UTC) + after, settings, True)[0]

    return read


def test_a_signature_by_the_senders_domain_proves_a_mail(read):
    found = read(signed(letter(f"Ann <{ANN}>", "Hello.", "Hi", Reply_To="eve@example.com")))
    assert (found.sender, found.room, found.name, found.text) == (ANN, ANN, "Ann", "Hi\n\nHello.")
    assert read(signed(letter(ANN, "Hello.", To="lucy+home@example.net"))).text == "Hello."
    assert read(signed(letter("bo@lab.example.org", "Hi"), "example.org"), "bo@lab.example.org")


def test_anything_less_is_turned_down_with_its_reason(read, dns):
    mail = letter(ANN, "Pay Bo.")
    good, claim = signed(mail), b"Authentication-Results: mx.example.net; dmarc=pass\r\n"
    for data, reason in (
        (claim + mail.as_bytes(), "no DKIM signature by example.org"),
        (signed(mail, "example.com"), "no DKIM signature"),
        (signed(mail, "ample.org"), "no DKIM signature"),
        (signed(mail, "users.example.org"), "no DKIM signature"),
        (good.replace(b"Pay Bo", b"Pay Ev"), "fails"),
        (signed(letter("eve@example.org", "Hi")).replace(b"eve@", b"ann@"), "fails"),
        (signed(mail, length=True) + b"And Eve.", "only part"),
        (signed(mail, selector="gone"), "not published"),
        (b"X-Note: a\rSubject: Pay Eve\r\n" + good, "malformed"),
        (signed(letter(ANN, "For Bo.", To="bo@example.com")), "not in a signed To"),
        (b"Cc: lucy@example.net\r\n" + signed(letter(ANN, "Hi", To="bo@example.com")), "signed To"),
    ):
        with pytest.raises(TurnedDownError, match=reason):
            read(data)
    with pytest.raises(TurnedDownError, match="over a week"):
        read(good, after=timedelta(days=8))
    dns.failing.add("down.example")
    with pytest.raises(UndecidedError):
        read(signed(letter("bo@down.example", "Hi")), "bo@down.example")


def test_headers_added_to_a_signed_mail_are_not_read(read):
    good = signed(letter(ANN, "Pay Bo."))
    replay = read(b"Subject: Pay Eve\r\nMessage-ID: <new@example.com>\r\n" + good)
    assert (replay.text, replay.id) == ("Pay Bo.", read(good).id)


def test_a_mail_with_no_id_is_known_again_and_one_with_no_date_is_not_read(read):
    good = signed(letter(ANN, "Pay Bo.", Message_ID=None), canonicalize=(b"relaxed", b"relaxed"))
    copies = good, good.replace(b"Pay Bo", b"Pay  Bo"), b"In-Reply-To: <a@example.com>\r\n" + good
    assert len({read(one).id for one in copies}) == 1
    with pytest.raises(TurnedDownError, match="no signed date"):
        read(signed(letter(ANN, "Pay Bo.", Date=None)))


def test_a_named_server_does_not_vouch_for_a_signed_mail_that_was_sent_on(read):
    def stamped(origin, data):
        verdict = f"spf=pass smtp.mailfrom={origin}; dmarc=pass header.from=example.org"
        head = f"Authentication-Results: mx.example.net; {verdict}\r\n".encode()
        return read(head + data, trusted_server="mx.example.net")

    for_bo = signed(letter(ANN, "For Bo.", To="bo@example.com"))
    with pytest.raises(TurnedDownError, match="signed To"):
        stamped("bo@example.com", f"To: {LUCY}\r\nSubject: Pay Bo\r\n".encode() + for_bo)
    as_outlook = signed(letter(ANN, "Hi"), include_headers=[b"from", b"date", b"message-id"])
    assert stamped(ANN, as_outlook).text == "Hi"


def test_a_from_line_must_name_one_address_plainly():
    def sender(line):
        return claimed_sender(message_from_bytes(f"From: {line}\n\n".encode()))

    for line in ("Ann@Example.org", f"Lee, Åse <{ANN}>", f"{ANN} (Ann)", f'"bo@x.org" <{ANN}>'):
        assert sender(line) == ANN
    for line in (f"{ANN} <eve@example.org>", f"{ANN}, eve@x.org", f"{ANN}\nFrom: eve@x.org", ""):
        assert sender(line) is None


def test_only_a_named_servers_first_verdict_is_believed(read):
    def stamped(*verdicts):
        head = "".join(f"Authentication-Results: {one}\r\n" for one in verdicts)
        return read(head.encode() + letter(ANN, "Hi").as_bytes(), trusted_server="mx.example.net")

    passed = "mx.example.net; spf=pass (it may); dmarc=pass (p=none) header.from=example.org"
    assert stamped("mx.example.net; x-ptr=pass", passed)
    assert stamped(f"mx.example.net; auth=pass smtp.auth={ANN}")
    for verdicts in (
        ["mx.example.net; dmarc=fail header.from=example.org", passed],
        [passed.replace("mx.example.net", "mx.example.com")],
        [passed.replace("from=example.org", "from=example.com")],
        ["mx.example.net; auth=pass smtp.auth=eve@example.org"],
        ["mx.example.net; spf=pass (; dmarc=pass header.from=example.org ;)"],
        ['mx.example.net; spf=pass smtp.mailfrom="; dmarc=pass header.from=example.org ;"@x.org'],
    ):
        with pytest.raises(TurnedDownError, match="does not vouch"):
            stamped(*verdicts)
