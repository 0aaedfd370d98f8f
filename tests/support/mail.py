"""A mail provider on loopback: real Dovecot, an SMTP server, and DNS with the senders' keys.

    with running_provider() as provider:
        attach(home, provider.entry(owners=["ann@example.org"]))
        provider.deliver(letter("ann@example.org", "Hello"))  # signed, as her provider would
        [reply] = await provider.wait_for("ann@example.org", 1)

`provider.imap` and `provider.smtp` each have `stop()` and `start()`, and lose nothing between.
"""

import base64
import grp
import json
import os
import pwd
import secrets
import socketserver
import ssl
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager
from email import message_from_bytes, policy
from email.message import EmailMessage
from email.utils import formatdate
from functools import cache
from pathlib import Path

import anyio
import dkim
import dns.message
import dns.rcode
import dns.rrset
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from imapclient import IMAPClient

from tests.support.brokers import PASSWORD, Server
from tests.support.needs import free_port, program

LUCY = "lucy@example.net"


@cache
def key_pair():
    key = rsa.generate_private_key(65537, 1024)  # the shortest allowed, and the quickest
    private = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return private, base64.b64encode(public).decode()


def letter(sender, text, subject="", answering=None, **headers):
    """A mail to Lucy. `answering` is one that it replies to. Write a header's - as _."""
    mail = EmailMessage(policy.SMTP)
    fields = {
        "From": sender,
        "To": LUCY,
        "Subject": subject,
        "Date": formatdate(),
        "Message-ID": f"<{secrets.token_hex(8)}@example.org>",
    }
    if answering:
        fields["Subject"] = subject or f"Re: {answering['Subject'].removeprefix('Re: ')}"
        fields["In-Reply-To"] = answering["Message-ID"]
        fields["References"] = f"{answering.get('References', '')} {answering['Message-ID']}"
    for name, value in (fields | {k.replace("_", "-"): v for k, v in headers.items()}).items():
        if value:
            mail[name] = value.strip()
    mail.set_content(text)
    return mail


def signed(mail, domain=None, selector="mail", **options):
    data = mail.as_bytes()
    domain = domain or mail["From"].addresses[0].domain
    return dkim.sign(data, selector.encode(), domain.encode(), key_pair()[0], **options) + data


def text_of(mail):
    return mail.get_body(("plain",)).get_content().replace("\r\n", "\n").strip()


class Dovecot(Server):
    def prepare(self):
        self.maildir = self.folder / "Maildir"
        is_root = os.geteuid() == 0  # it will not touch mail as root
        self.user = pwd.getpwnam("nobody") if is_root else pwd.getpwuid(os.geteuid())
        for folder in (self.maildir, *(self.maildir / name for name in ("cur", "new", "tmp"))):
            folder.mkdir()
            os.chown(folder, self.user.pw_uid, self.user.pw_gid)
        self.folder.chmod(0o755)
        unprivileged = f"""
            default_login_user = {self.user.pw_name}
            default_internal_user = {self.user.pw_name}
            default_internal_group = {grp.getgrgid(self.user.pw_gid).gr_name}
        """
        self.settings = f"""
            {"" if is_root else unprivileged}
            base_dir = {self.folder}/run
            state_dir = {self.folder}/state
            log_path = /dev/stderr
            protocols = imap
            listen = 127.0.0.1
            ssl_cert = <{self.pem}
            ssl_key = <{self.pem}
            auth_failure_delay = 0
            first_valid_uid = 1
            mail_location = maildir:{self.maildir}
            mail_max_userip_connections = 100
            passdb {{
                driver = passwd-file
                args = {self.write("users", f"{LUCY}:{{PLAIN}}{PASSWORD}::::::nodelay=y")}
            }}
            userdb {{
                driver = static
                args = uid={self.user.pw_uid} gid={self.user.pw_gid} home={self.maildir}
            }}
            service anvil {{
                chroot =
                unix_listener anvil-auth-penalty {{
                    mode = 0
                }}
            }}
            service imap-login {{
                chroot =
                inet_listener imap {{
                    port = {self.port}
                }}
                inet_listener imaps {{
                    port = {self.tls_port}
                }}
            }}
        """
        return [program("dovecot"), "-F", "-c", self.configure()]

    def configure(self, more=""):
        """It applies from the next start."""
        return self.write("dovecot.conf", f"{self.settings}\n{more}\n")

    def deliver(self, data, arrived=None):
        """As a delivery agent does it, so it works while Dovecot is down."""
        draft = (
            self.maildir / "tmp" / "{}.M{:06}P1.test".format(*divmod(time.time_ns() // 1000, 10**6))
        )
        draft.write_bytes(data)
        os.chown(draft, self.user.pw_uid, self.user.pw_gid)
        if arrived:
            os.utime(draft, (arrived, arrived))
        draft.rename(self.maildir / "new" / draft.name)

    def renumber(self):
        """As after a move to another server. Stop it first."""
        for index in self.maildir.glob("dovecot*"):
            if "uidvalidity" not in index.name:
                index.unlink()

    @contextmanager
    def reader(self):
        """A person's mail program."""
        with IMAPClient("127.0.0.1", self.port, ssl=False) as client:
            client.login(LUCY, PASSWORD)
            client.select_folder("INBOX")
            yield client


class Smtp:
    """It demands a login, with or without STARTTLS on one port, and inside TLS on the other."""

    def __init__(self, certificate):
        self.port, self.tls_port = free_port(), free_port()
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.tls.load_cert_chain(certificate)
        self.offers_starttls = True
        self.sent = defaultdict(list)  # by the envelope's recipient
        self.logins = []  # whether each was encrypted
        self.refusals = {}  # by recipient: the answer to give, such as "550 No such user"
        self.controllers = []

    def start(self):
        shared = {
            "hostname": "127.0.0.1",
            "server_hostname": "smtp.test",
            "authenticator": self.log_in,
            "auth_require_tls": False,
            "ready_timeout": 60,
        }
        upgrade = self.tls if self.offers_starttls else None
        self.controllers = [
            Controller(self, port=self.port, tls_context=upgrade, **shared),
            Controller(self, port=self.tls_port, ssl_context=self.tls, **shared),
        ]
        for controller in self.controllers:
            controller.start()

    def stop(self):
        while self.controllers:
            self.controllers.pop().stop()

    def log_in(self, server, session, envelope, mechanism, login):
        self.logins.append(bool(server.transport.get_extra_info("ssl_object")))
        return AuthResult(success=login == (LUCY.encode(), PASSWORD.encode()), handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not session.authenticated:
            return "530 Log in first"
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        for address in envelope.rcpt_tos:
            self.sent[address].append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


class Dns(socketserver.UDPServer):
    """Every domain publishes the same key, under the selector `mail`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.failing = set()  # domains
        self.asked = []

    def finish_request(self, request, client):
        answer = dns.message.make_response(query := dns.message.from_wire(request[0]))
        self.asked.append(name := query.question[0].name.to_text())
        if name.partition("._domainkey.")[2].rstrip(".") in self.failing:
            answer.set_rcode(dns.rcode.SERVFAIL)
        elif name.startswith("mail._domainkey."):
            record = f'"v=DKIM1; k=rsa; " "p={key_pair()[1]}"'
            answer.answer.append(dns.rrset.from_text(name, 60, "IN", "TXT", record))
        else:
            answer.set_rcode(dns.rcode.NXDOMAIN)
        request[1].sendto(answer.to_wire(), client)


@contextmanager
def running_dns():
    key_pair()
    with Dns() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Provider:
    def __init__(self, folder, dns):
        self.imap = Dovecot(folder)
        self.smtp = Smtp(self.imap.pem)
        self.dns = dns

    def entry(self, **more):
        """The `[[chats]]` entry. For a load test, raise `max_rounds`, or the loop brake acts."""
        entry = {
            "service": "email",
            "address": LUCY,
            "password": PASSWORD,
            "imap": f"imaps://127.0.0.1:{self.imap.tls_port}",
            "smtp": f"smtps://127.0.0.1:{self.smtp.tls_port}",
            "ca_file": str(self.imap.ca),
            "nameserver": self.dns.address,
        }
        return {key: value for key, value in (entry | more).items() if value is not None}

    def deliver(self, mail, arrived=None):
        """A mail is signed by its sender's domain. Bytes arrive as they are."""
        self.imap.deliver(mail if isinstance(mail, bytes) else signed(mail), arrived)
        return mail

    def got(self, address):
        """All that Lucy has sent there, repeats included."""
        return list(self.smtp.sent[address])

    async def wait_for(self, address, count):
        with anyio.fail_after(120):
            while len(self.got(address)) < count:
                await anyio.sleep(0.05)
        return self.got(address)


@contextmanager
def running_provider():
    """Not under pytest's own folder, which Dovecot's users may not enter."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lucy-mail-")))
        provider = Provider(folder, stack.enter_context(running_dns()))
        for server in (provider.imap, provider.smtp):
            server.start()
            stack.callback(server.stop)
        yield provider


def attach(home, entry):
    home.create()
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
    home.config.write_text("".join(["[[chats]]\n", *lines]))
