"""What is read of a mail, as mail programs write it."""

from email import message_from_bytes

import pytest

from lucy.channels.chats.email.reading import automatic, contents
from tests.support.mail import LUCY, letter

OURS = f"<lucy.{'a' * 32}@example.net>"
ANSWER = "Make it Tuesday."
HISTORY = "> Shall I book Monday?\n>\n> > Find me a dentist.\n"
OUTLOOK = "{}: Lucy <lucy@example.net>\n{}: 2 March 2027 09:30\n{}: Ann\n{}: Re: Dentist\n\nMonday?"
FORWARDED = (
    "From: Bo <bo@example.com>\nDate: 1 March 2027 at 09:30\nSubject: Rent\nTo: Ann\n\nPay 900."
)


def read(mail):
    return contents(message_from_bytes(mail.as_bytes()), LUCY)


def reply(text, html=None, **headers):
    mail = letter("ann@example.org", text, "Re: Dentist", **{"In_Reply_To": OURS} | headers)
    if html and text:
        mail.add_alternative(html, "html")
    elif html:
        mail.set_content(html, "html")
    return read(mail)


@pytest.mark.parametrize(
    "introduction",
    [
        "On Tue, Mar 2, 2027 at 9:30\u202fAM Lucy <lucy@example.net> wrote:",
        "On Tue, Mar 2, 2027 at 9:30 AM Lucy the assistant <lucy@example.net>\nwrote:",
        "On Tue, Mar 2, 2027 at 9:30 AM Lucy the long-named assistant <\nlucy@example.net> wrote:",
        "On 3/2/27 09:30, Lucy wrote:",
        "> On 2 Mar 2027, at 09:30, Lucy <lucy@example.net> wrote:\n>",
        "Am 02.03.27 um 09:30 schrieb Lucy:",
        "Le mar. 2 mars 2027 à 09:30, Lucy <lucy@example.net> a écrit\u00a0:",
        "El mar, 2 mar 2027 a las 9:30, Lucy (<lucy@example.net>) escribió:",
        "вт, 2 мар. 2027 г. в 09:30, Lucy <lucy@example.net>:",
        "2027年3月2日(火) 9:30 Lucy <lucy@example.net>:",
        "Lucy <lucy@example.net> 于2027年3月2日周二 09:30写道：",
        "Lucy <lucy@example.net> writes:",
        "----- Original message -----",
    ],
)
def test_history_is_dropped_above_or_below_the_answer(introduction):
    quote, signature = f"{introduction}\n{HISTORY}", "-- \nAnn Lee\nHead of everything."
    for text in (
        f"{ANSWER}\n\n{quote}",
        f"{ANSWER}\n\n{signature}\n\n{quote}",
        f"{ANSWER}\n\n{quote}\n\n{signature}",
        f"{ANSWER}\n\nSent from my iPhone\n\n{quote}",
        f"{quote}\n{ANSWER}\n\n{signature}",
    ):
        assert reply(text).text == ANSWER, text


@pytest.mark.parametrize("rule", ["", "_" * 32 + "\n", "-----Ursprüngliche Nachricht-----\n"])
@pytest.mark.parametrize(
    "names",
    [
        "From Sent To Subject",
        "Von Gesendet An Betreff",
        "De\u00a0 Envoyé À Objet",
        "差出人 送信日時 宛先 件名",
    ],
)
def test_outlooks_unquoted_copy_is_dropped_unless_it_holds_answers(rule, names):
    copy = rule + OUTLOOK.format(*names.split(" "))
    found = reply(f"{ANSWER}\n\nGet Outlook for iOS<https://aka.ms/o0ukef>\n{copy}")
    assert (found.text, found.attachments) == (ANSWER, [])
    assert reply(f"See my answers below.\n\n{copy} No, Tuesday.").text.endswith("No, Tuesday.")


@pytest.mark.parametrize(
    "html",
    [
        '<div dir="ltr">{}<div class="gmail_signature">Ann Lee<br>555 0100</div></div><br>'
        '<div class="gmail_quote"><div class="gmail_attr">On Tue, Mar 2, 2027 at 9:30 AM Lucy '
        '&lt;<a href="mailto:lucy@example.net">lucy@example.net</a>&gt; wrote:<br></div>'
        '<blockquote class="gmail_quote">Monday?<blockquote>Old</blockquote></blockquote></div>',
        '{}<div>Sent from my iPhone</div><div><br><blockquote type="cite">On 2 Mar 2027, at 09:30, '
        'Lucy wrote:<br><br></blockquote></div><blockquote type="cite"><p>Monday?</p></blockquote>',
        '<div class="moz-cite-prefix">Am 02.03.27 um 09:30 schrieb Lucy:<br></div><blockquote '
        'type="cite"><pre>Monday?</pre></blockquote><p>{}</p>'
        '<pre class="moz-signature">-- \nAnn</pre>',
        '<div>{}</div><div id="Signature"><p>Ann Lee</p></div><hr><div id="divRplyFwdMsg">'
        "<b>From:</b> Lucy &lt;lucy@example.net&gt;<br><b>Sent:</b> 02 March 2027 09:30<br>"
        "<b>To:</b> Ann<br><b>Subject:</b> Re: Dentist</div><div>Monday?</div>",
    ],
)
def test_history_and_signatures_are_dropped_from_html(html):
    assert reply("", html.format(ANSWER)).text == ANSWER


def test_a_signature_without_dashes_is_known_from_the_html():
    html = '<div>{}<div class="gmail_signature"><b>Ann Lee</b><br>Acme, Oslo</div></div>'
    text = f"{ANSWER}\n\n*Ann Lee*\nAcme, Oslo <https://acme.example>\n"
    assert reply(text, html.format(ANSWER)).text == ANSWER
    assert reply("Ann Lee\nAcme, Oslo", html.format("")).text == "Ann Lee\nAcme, Oslo"


def test_answers_between_quotes_keep_their_questions():
    kept = "> Monday?\n\nNo.\n\n> With Dr Ek?\n\nYes, please."
    assert reply(f"On 3/2/27 09:30, Lucy wrote:\n{kept}\n\n> Bye.\n> > Old.").text == kept
    html = "<blockquote>Monday?</blockquote>No.<blockquote>With Dr Ek?</blockquote>Yes, please."
    assert reply("", html).text == kept


@pytest.mark.parametrize(
    "text",
    [
        "What does this do?\n> rm -rf build\nI found it in a script.",
        "Milk\n--\nThen call the bank about the loan.",
        "Done.\n-- \nAnn\nPS: buy milk",
        "Save this:\nName: Bo\nBorn: 2001-03-04\nMail: bo@example.com",
        "It was sent from my iPhone.\nThanks,\nAnn",
        "Get Android tablets for school",
    ],
)
def test_the_senders_own_words_stay(text):
    for found in (reply(text), read(letter("ann@example.org", text))):
        assert (found.text, found.attachments) == (text, [])


@pytest.mark.parametrize(
    ("subject", "block"),
    [
        ("Fwd: Rent", f"---------- Forwarded message ---------\n{FORWARDED}"),
        ("WG: Rent", f"{'_' * 32}\n{FORWARDED}"),
        ("Fwd: Rent", "Begin forwarded message:\n\n> " + FORWARDED.replace("\n", "\n> ")),
        ("Look", f"-------- Message transféré --------\nSujet : Rent\n{FORWARDED}"),
        ("Re: Dentist", f"{FORWARDED}\n\nOn 3/2/27 09:30, Lucy wrote:\n{HISTORY}"),
    ],
)
def test_a_forwarded_message_is_a_file_and_not_the_senders_word(subject, block):
    text = f"Is this right?\n\n-- \nAnn\n\n{block}"
    found = read(letter("ann@example.org", text, subject, References=OURS * (subject != "Look")))
    [file] = found.attachments
    assert found.text == "Is this right?" and file.quoted
    assert file.data.endswith(b"Pay 900.") and b"bo@example.com" in file.data


def test_the_history_is_kept_for_a_thread_that_lucy_is_brought_into():
    text = f"{ANSWER}\n\nOn 3/2/27 09:30, Bo wrote:\n{HISTORY}"
    found = reply(text, In_Reply_To="<1@example.com>", To="bo@example.com", Cc=LUCY)
    assert found.text == ANSWER and b"Monday" in found.attachments[0].data


def test_files_are_taken_but_not_a_signatures_logo():
    mail = letter("ann@example.org", "Here.")
    mail.add_alternative('Here.<div id="Signature"><img src="cid:logo"></div>', "html")
    mail.get_payload(1).add_related(b"GIF89a", "image", "gif", cid="<logo>")
    mail.add_attachment(b"%PDF-", "application", "pdf", filename="Årsrapport.pdf")
    mail.add_attachment(b"seal", "application", "pkcs7-signature", filename="smime.p7s")
    mail.add_attachment(letter("bo@example.com", "Pay 900.", "Rent"))
    report, forwarded = read(mail).attachments
    assert (report.name, report.data, report.quoted) == ("Årsrapport.pdf", b"%PDF-", False)
    assert forwarded.quoted and b"Subject: Rent" in forwarded.data


def test_what_no_person_sent_is_known():
    for headers in (
        {"Auto_Submitted": "Auto-Replied"},
        {"Precedence": "bulk"},
        {"X_Autoreply": "yes"},
        {"Return_Path": "<>"},
        {"List_Id": "<news.example.org>"},
        {"Message_ID": OURS},
    ):
        assert automatic(letter("ann@example.org", "Hi", **headers), "ann@example.org")
    mail = letter("ann@example.org", "Hi", Auto_Submitted="no")
    assert automatic(mail, "mailer-daemon@example.org") and automatic(mail, "no-reply@example.org")
    assert not automatic(mail, "ann@example.org")
