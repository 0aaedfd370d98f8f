"""Handing mail to an SMTP server, on a connection for each."""

import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

import aiosmtplib

from lucy.channels.chats.chat import PATIENCE, RejectedError, UnreachableError
from lucy.channels.chats.email.imap import LOGIN_ADVICE, unreachable
from lucy.errors import LucyError
from lucy.settings.chats.email import EmailSettings

_NOT_THIS_MAILS_FAULT = ("5.7.", "5.4.5")  # a login, a right to relay or a day's quota is lacking


async def check(settings: EmailSettings, tls: ssl.SSLContext) -> None:
    async with _session(settings, tls) as client:
        await client.noop()


async def send(settings: EmailSettings, tls: ssl.SSLContext, recipient: str, mail: bytes) -> None:
    """A server's own words may quote an address, so only its code is passed on."""
    async with _session(settings, tls) as client:
        try:
            await client.sendmail(settings.address, [recipient], mail)
        except aiosmtplib.SMTPRecipientsRefused as error:
            refusal = error.recipients[0]
            problem = f"The SMTP server refused the recipient, with code {refusal.code}."
            is_final = refusal.code >= 550 and not refusal.message.startswith(_NOT_THIS_MAILS_FAULT)
            raise (UnreachableError if is_final else LucyError)(problem) from None
        except aiosmtplib.SMTPResponseException as error:
            is_content = isinstance(error, aiosmtplib.SMTPDataError) or error.code == 552
            is_final = is_content and error.code >= 550 and not error.message.startswith("5.4.5")
            problem = f"The SMTP server refused the mail, with code {error.code}."
            raise (RejectedError if is_final else LucyError)(problem) from None


@asynccontextmanager
async def _session(settings: EmailSettings, tls: ssl.SSLContext) -> AsyncIterator[aiosmtplib.SMTP]:
    server = settings.server("smtp")
    client = aiosmtplib.SMTP(
        hostname=server.host,
        port=server.port,
        use_tls=server.is_tls,
        start_tls=False,
        tls_context=tls,
        local_hostname=settings.address.partition("@")[2],  # not this machine's name
        timeout=PATIENCE,
    )
    with closing(client):
        try:
            await client.connect()
            await client.ehlo()
            if server.needs_starttls:
                if not client.supports_extension("starttls"):
                    raise LucyError(f"{server.host} offers no STARTTLS, so no password was sent.")
                await client.starttls()
                await client.ehlo()
            if client.supports_extension("auth"):  # a relay on this machine may ask for no login
                await client.login(*settings.login())
        except aiosmtplib.SMTPAuthenticationError:
            raise LucyError(f"The SMTP server {server.host} {LOGIN_ADVICE}") from None
        except (OSError, aiosmtplib.SMTPException) as error:
            raise unreachable("smtp", server, error) from None
        yield client
        with suppress(OSError, aiosmtplib.SMTPException):  # the mail has been accepted
            await client.quit(timeout=2)
