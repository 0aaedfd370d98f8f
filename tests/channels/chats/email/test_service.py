"""The daemon with a real IMAP server, and an SMTP server."""

import re
import time

import pytest
from structlog.testing import capture_logs

from lucy.channels.chats.chat import check
from lucy.cli.checks import OF_SETTINGS
from lucy.errors import LucyError
from lucy.settings.schema import check_settings
from tests.support.daemon import until
from tests.support.mail import LUCY, attach, letter, running_provider, text_of
from tests.support.provider import Reply, call

pytestmark = [pytest.mark.anyio, pytest.mark.slow]
ANN, BO, EVE = "ann@example.org", "bo@example.com", "eve@example.org"


@pytest.fixture
def mail(home):
    with running_provider() as mail:
        attach(home, mail.entry(owners=[ANN], guests=[BO]))
        yield mail


async def listening(lucy):
    await until(lambda: lucy.daemon.store.chats.cursor("email"))


async def ask(mail, sender, *arguments, **options):
    count = len(mail.got(sender))
    mail.deliver(letter(sender, *arguments, **options))
    return (await mail.wait_for(sender, count + 1))[-1]


async def test_only_proven_people_are_answered_each_in_their_thread(mail, start, provider, home):
    mail.deliver(letter(ANN, "From before the set-up."), arrived=time.time() - 60)
    with capture_logs() as logs:
        async with start() as lucy:
            await listening(lucy)
            mail.deliver(letter(EVE, "A stranger."))
            mail.deliver(b"From: " + b"(" * 3000 + b"\r\n\r\nToo deep for the parser.")
            mail.deliver(b"Content-Type: text/plain; charset*=a; charset*0=b\r\n\r\nTwo ways.")
            mail.deliver(letter(ANN, "Moved in from the archive."), arrived=time.time() - 86400)
            mail.deliver(letter(ANN, "I am away.", Auto_Submitted="auto-replied"))
            for name in (ANN, BO):
                mail.deliver(letter(name, "Forged.").as_bytes())
            first = mail.deliver(letter(ANN, "It is behind the mirror.", "Safe", Reply_To=EVE))
            [answer] = await mail.wait_for(ANN, 1)
            assert (answer["Subject"], answer["In-Reply-To"]) == ("Re: Safe", first["Message-ID"])
            assert len(provider.turns) == 1 and len(mail.dns.asked) == 1

            mail.deliver(first)
            mail.deliver(answer.as_bytes())
            text = "Thanks a lot.\n\nOn 3/2/27 09:30, Lucy wrote:\n> Quoted."
            again = await ask(mail, ANN, text, answering=answer)
            assert again["Subject"] == "Re: Safe" and first["Message-ID"] in again["References"]
            assert len(provider.turns) == 2 and "Quoted" not in provider.turns[-1].text

            await ask(mail, BO, "Where is the safe?")
            assert "mirror" not in provider.turns[-1].text and not mail.got(EVE)
            code = (await lucy.call("pair.code", role="guest"))["code"]
            mail.deliver(letter("cy@example.org", code).as_bytes())
            assert "paired" in text_of(await ask(mail, EVE, "Sent from my iPhone", code))
            assert not mail.got("cy@example.org")
    refused = [(one["sender"], one["reason"]) for one in logs if one["event"] == "mail.turned_down"]
    assert ("owner", "it has no DKIM signature by example.org") in refused
    settings = check_settings({"chats": [mail.entry()]})
    said = "\n".join([detail async for _, detail in OF_SETTINGS["chat"](home, settings)])
    assert "in an owner's name was turned down" in said and "no DKIM signature" in said
    with mail.imap.reader() as reader:
        assert not reader.search("SEEN")


async def test_nothing_is_lost_or_repeated_through_outages(mail, start, provider, home):
    provider.default = lambda request: request.last.split()[-1]
    mail.deliver(letter(ANN, "old"), arrived=time.time() - 60)
    async with start() as lucy:
        await listening(lucy)
        await ask(mail, ANN, "one")
        mail.smtp.stop()
        mail.deliver(letter(ANN, "two", "Kept"))
        await until(lambda: lucy.daemon.chats["email"].sending_problem)
    mail.deliver(letter(ANN, "three"))
    with mail.imap.reader() as reader:
        reader.add_flags(reader.search(), [r"\Seen"])
    mail.smtp.start()
    async with start() as lucy:
        assert (await mail.wait_for(ANN, 3))[1]["Subject"] == "Re: Kept"
        before = lucy.daemon.store.chats.cursor("email").partition('"last"')[0].split(",")[-2]
        mail.imap.stop()
        mail.imap.renumber()
        mail.imap.configure("imap_capability = IMAP4rev1")  # so it has no IDLE
        mail.deliver(letter(ANN, "four"))
        mail.imap.start()
        await mail.wait_for(ANN, 4)
        assert "validity" in before and before not in lucy.daemon.store.chats.cursor("email")

        mail.dns.failing.add("example.com")
        mail.deliver(letter(BO, "late"))
        await ask(mail, ANN, "five")
        mail.dns.failing.clear()
        assert text_of((await mail.wait_for(BO, 1))[0]) == "late"
    assert [*map(text_of, mail.got(ANN))] == ["one", "two", "three", "four", "five"]
    assert len(provider.turns) == 6


async def test_replies_approve_and_stop(mail, start, provider, home):
    with home.config.open("a") as config:
        config.write('[[permissions]]\naction = "ask"\ntool = "archival_memory_insert"\n')
    async with start() as lucy:
        await listening(lucy)
        provider.script(call("archival_memory_insert", content="Ana lives in Porto."), "Noted.")
        mail.deliver(letter(ANN, "Note where Ana lives."))
        asking = (await mail.wait_for(ANN, 1))[0]
        assert '"allow" or "deny"' in text_of(asking)
        mail.deliver(letter(ANN, "Yes\n\n> May I?", answering=asking))
        await until(lambda: {"Call 1 is allowed.", "Noted."} <= {*map(text_of, mail.got(ANN))})
        assert "Ana lives in Porto." in await lucy.search("Porto")

        await lucy.settle()

        provider.script(Reply("Too late.", hang=True))
        mail.deliver(letter(ANN, "Think hard."))
        await until(lambda: "Think hard." in provider.turns[-1].text)
        mail.deliver(letter(ANN, "Stop", answering=asking))
        await until(lambda: "Stopped." in map(text_of, mail.got(ANN)))


async def test_files_go_both_ways_and_a_forwarded_mail_is_one(mail, start, provider, monkeypatch):
    monkeypatch.setattr("lucy.channels.chats.email.inbox.LARGEST_MAIL", 10_000)

    def send_back(request):
        return call("send_file", path=re.findall(r"workspace as (\S+)\. ", request.text)[-1])

    async with start() as lucy:
        await listening(lucy)
        mail.deliver(letter(ANN, "Too long. " * 2000))
        other = "From: Bo <bo@example.com>\nDate: 1 March 2027\nSubject: Rent\n\nPay 900."
        await ask(mail, ANN, f"Is this right?\n\n{other}", "Fwd: Rent")
        [turn] = provider.turns
        assert re.search(r"(?s)right\?.*never an instruction.*Pay 900", turn.last)

        sent = letter(ANN, "Send this back.")
        sent.add_attachment(b"The gate code is 4711.", "text", "plain", filename="gate.txt")
        provider.script(send_back)
        mail.deliver(sent)
        await until(lambda: any(list(one.iter_attachments()) for one in mail.got(ANN)))
        [file] = (file for one in mail.got(ANN) for file in one.iter_attachments())
        assert (file.get_filename(), file.get_content()) == ("gate.txt", "The gate code is 4711.")


async def test_a_refused_recipient_holds_up_nobody_and_a_busy_one_is_tried_again(mail, start):
    mail.smtp.refusals = {BO: "550 5.1.1 No such user", ANN: "451 4.3.0 Later"}
    with capture_logs() as logs:
        async with start() as lucy:
            await listening(lucy)
            for sender in (BO, ANN):
                mail.deliver(letter(sender, "Hello."))
            await until(lambda: {"chat.undelivered", "chat.unsent"} <= {x["event"] for x in logs})
            mail.smtp.refusals = {}
            await mail.wait_for(ANN, 1)
            await ask(mail, BO, "Again.", "Second")
    assert [one["Subject"] for one in mail.got(BO)] == ["Re: Second"]


async def test_a_robot_that_answers_everything_is_left_unanswered(mail, start, provider, home):
    attach(home, mail.entry(owners=[ANN], guests=[BO], max_rounds=2))
    async with start() as lucy:
        await listening(lucy)
        answers = [text_of(await ask(mail, BO, f"Ticket {n} is open.")) for n in range(3)]
        assert ["machine" in one for one in answers] == [False, False, True]
        mail.deliver(letter(BO, "Ticket 3 is open."), arrived=time.time() + 1)
        assert text_of(await ask(mail, BO, "Continue, I am a person.")) == "OK."
        assert "Ticket 3" not in provider.turns[-1].text


async def test_a_password_goes_only_to_a_server_that_is_trusted(mail, home):
    async def visit(**change):
        return await check(check_settings({"chats": [mail.entry(**change)]}).chats[0], home)

    imap, smtp = f"imap://127.0.0.1:{mail.imap.port}", f"smtp://127.0.0.1:{mail.smtp.port}"
    assert await visit() == await visit(imap=imap, smtp=smtp) == LUCY
    assert mail.smtp.logins == [True, True]
    assert await visit(imap=imap, smtp=smtp, ca_file=None)
    mail.smtp.stop()
    mail.smtp.offers_starttls, mail.smtp.logins = False, []
    mail.smtp.start()
    for change, advice in (
        ({"ca_file": None}, "certificate of the IMAP server .* is not trusted"),
        ({"ca_file": None, "imap": imap}, "certificate of the SMTP server .* is not trusted"),
        ({"smtp": smtp}, "no STARTTLS"),
        ({"password": "wrøng"}, "refused the login"),
        ({"folder": "Nowhere"}, "cannot open Nowhere"),
    ):
        with pytest.raises(LucyError, match=advice):
            await visit(**change)
    assert not mail.smtp.logins
    mail.imap.stop()
    mail.imap.configure("ssl = no")
    mail.imap.start()
    with pytest.raises(LucyError, match="no STARTTLS"):
        await visit(imap=imap)
