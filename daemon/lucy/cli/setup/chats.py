"""Choosing a chat service, and logging in to it."""

from functools import partial
from itertools import count

import click

from lucy.cli import output
from lucy.cli.setup.asking import Answers, ask, is_kept, pick, web_address
from lucy.errors import LucyError
from lucy.home import Home
from lucy.settings.chats.email import PROVIDERS, mail_address
from lucy.settings.chats.entry import ChatSettings
from lucy.settings.schema import check_settings


def choose(home: Home, taken: set[str]) -> Answers | None:
    """A `[[chats]]` entry, whose name is none of `taken`."""
    options = ["Not now", "Telegram", "Matrix", "E-mail"]
    answers: Answers = {}  # a second try starts from the first
    while picked := pick("Reach Lucy from a chat service?", options):
        service, questions = _SERVICES[picked - 1]
        before = answers if answers.get("service") == service else {}
        answers = {"service": service} | questions(before)
        if service in taken:
            answers["name"] = next(n for at in count(2) if (n := f"{service}{at}") not in taken)
        try:
            [chat] = check_settings({"chats": [answers]}).chats
        except LucyError as error:
            output.problem(str(error).removesuffix(" Fix it in config.toml or the environment."))
            continue
        if is_kept(answers, partial(_try, chat, home)):
            return answers
    return None


def _telegram(_: Answers) -> Answers:
    click.echo("In Telegram, send /newbot to @BotFather. It gives you a token.")
    return {"token": ask("The token", is_secret=True)}


def _matrix(before: Answers) -> Answers:
    click.echo("Lucy needs a Matrix account of its own.")
    user = ask("Its id, such as @my_lucy:matrix.org", before.get("user"))
    usual = before.get("homeserver", f"https://{user.partition(':')[2]}")
    answers = {
        "user": user,
        "homeserver": ask("Its homeserver", usual, read=web_address),
        "password": ask("Its password", is_secret=True),
    }
    click.echo("If an app has signed in to that account, Lucy needs its recovery key to encrypt.")
    key = ask("Its recovery key, or nothing", "", is_secret=True)
    return answers | ({"recovery_key": key} if key else {})


def _email(before: Answers) -> Answers:
    click.echo("Lucy needs a mailbox of its own. Most providers want an app password for it.")
    answers = {"address": ask("Its address", before.get("address"), read=mail_address)}
    if answers["address"].partition("@")[2] not in PROVIDERS:
        answers["imap"] = ask("Its IMAP server, as host or host:port", before.get("imap"))
        answers["smtp"] = ask("Its SMTP server, as host or host:port", before.get("smtp"))
        if (user := ask("Its login", before.get("user", answers["address"]))) != answers["address"]:
            answers["user"] = user
    return answers | {"password": ask("Its password", is_secret=True)}


async def _try(chat: ChatSettings, home: Home) -> str:
    from lucy.channels.chats.chat import check  # it loads the daemon's code

    return f"Logged in as {await check(chat, home)}."


_SERVICES = [("telegram", _telegram), ("matrix", _matrix), ("email", _email)]
