"""Who really sent a mail. Anyone can write any From line, so it counts only with proof.

The proof is a DKIM signature by the sender's own domain, which is checked here. What a receiving
server says in Authentication-Results is believed only if the owner names that server, as some
providers add no such header, and let a sender's own through.
"""

import logging
import re
from email import message_from_bytes
from email.message import Message
from urllib.parse import urlsplit

import dkim
import dns.resolver
from dns.exception import Timeout

from lucy.importers import mime
from lucy.settings.chats.email import ADDRESS

MOST_SIGNATURES = 5  # each may cost a look-up
_COMMENT = r'\([^()"<>\\]*\)'
_NAME = rf'(?:"(?:[^"\\]|\\.)*"|{_COMMENT}|[^"<>@;:()])*'
_FROM = re.compile(
    rf"{_NAME}<({ADDRESS})>|({ADDRESS})(?: ?{_COMMENT}| <\2>)?", re.IGNORECASE | re.ASCII
)
_MUST_BE_SIGNED = {b"from", b"to", b"cc", b"subject", b"date", b"message-id"}
_USED = _MUST_BE_SIGNED | {b"in-reply-to", b"references"}
_QUIET = logging.Logger("dkim", logging.CRITICAL)  # its messages quote the mail


class TurnedDownError(Exception):
    """Says why, in words for the owner."""


class UndecidedError(TurnedDownError):
    """The same mail may be proven later."""


def claimed_sender(message: Message) -> str | None:
    """None unless From names one address, in a form that no two programs would read differently."""
    if len(message.get_all("from", [])) != 1:
        return None
    found = _FROM.fullmatch(mime.raw_header(message, "from"))
    return (found[1] or found[2]).lower() if found else None


def signed_part(data: bytes, sender: str, nameserver: str | None) -> Message:
    """The mail with only the headers that its signature covers, or that give its structure."""
    domain = sender.partition("@")[2]
    try:
        verifier = dkim.DKIM(data, logger=_QUIET)
    except (dkim.DKIMException, IndexError):
        raise TurnedDownError("its headers are malformed") from None
    if any(b"\r" in value.replace(b"\r\n", b"") for _, value in verifier.headers):
        raise TurnedDownError("its headers are malformed")
    signatures = [value for name, value in verifier.headers if name.lower() == b"dkim-signature"]
    own = [at for at, value in enumerate(signatures) if _is_by(domain, value)]
    problem = TurnedDownError(f"it has no DKIM signature by {domain}")
    for index in own[:MOST_SIGNATURES]:
        try:
            _verify(verifier, index, nameserver)
        except TurnedDownError as error:
            problem = problem if isinstance(problem, UndecidedError) else error
            continue
        lowest = {name.lower(): value for name, value in verifier.headers}  # the one that is signed
        unsigned = _MUST_BE_SIGNED - set(verifier.include_headers)
        if b"from" in unsigned:
            continue
        kept = [name for name in lowest if name in _USED - unsigned or name.startswith(b"content-")]
        head = b"".join(name + b":" + lowest[name] for name in kept)
        if claimed_sender(signed := message_from_bytes(head + b"\r\n" + verifier.body)) == sender:
            return signed
    raise problem


def vouched_for(message: Message, sender: str, server: str) -> bool:
    """Whether that server's first verdict is a DMARC pass, or that the sender logged in to it."""
    domain = sender.partition("@")[2]
    proofs = {"dmarc": f"header.from={domain}", "auth": f"smtp.auth={sender}"}
    came_directly = {"spf=pass", f"smtp.mailfrom={sender}"}, {"spf=pass", f"smtp.mailfrom={domain}"}
    for value in message.get_all("authentication-results", []):
        # A sender's own words are echoed in quotes and comments, which must not pass for a verdict.
        bare = re.sub(r'\([^()"\\]*\)', " ", str(value).lower())
        name, *results = (clause.split() for clause in bare.split(";"))
        if name[:1] != [server.lower()]:
            continue
        if re.search(r'[()\\]|"[^\w+/=]', re.sub(r'="[\w+/= .@-]*"', "", bare)) or '"@' in bare:
            return False
        if verdicts := [one for one in results if one and one[0].partition("=")[0] in proofs]:
            # DMARC passes a signed mail too that someone has sent on with headers of their own.
            is_first_hand = (
                "dkim-signature" not in message
                or any(one[0] == "auth=pass" for one in verdicts)
                or any(signs <= {*one} for one in results for signs in came_directly)
            )
            return is_first_hand and all(
                one[0].endswith("=pass") and proofs[one[0].partition("=")[0]] in one
                for one in verdicts
            )
    return False


def _is_by(domain: str, signature: bytes) -> bool:
    """The sender's domain, or one above it, which controls it anyway."""
    found = re.search(rb"(?:^|;)\s*d\s*=\s*([\w-]+(?:\.[\w-]+)+)\s*(?:;|$)", signature)
    return bool(found and f".{domain}".endswith(f".{found[1].decode().lower()}"))


def _verify(verifier: dkim.DKIM, index: int, nameserver: str | None) -> None:
    try:
        is_sound = verifier.verify(index, lambda name, timeout: _key(name, timeout, nameserver))
    except TurnedDownError:
        raise
    except Exception:  # a malformed signature or key raises errors of many kinds
        is_sound = False
    if not is_sound:
        raise TurnedDownError(
            "its DKIM signature fails: it is forged, expired or changed on the way"
        )
    if b"l" in (fields := verifier.signature_fields) or fields[b"a"] == b"rsa-sha1":
        raise TurnedDownError("its DKIM signature uses SHA-1, or covers only part of the text")


def _key(name: bytes, timeout: float, nameserver: str | None) -> bytes:
    try:
        resolver = dns.resolver.Resolver(configure=not nameserver)
        if nameserver:
            place = urlsplit(f"//{nameserver}")
            resolver.nameservers, resolver.port = [place.hostname or ""], place.port or 53
        answer = resolver.resolve(name.decode(), "TXT", lifetime=timeout)
    except (dns.resolver.NXDOMAIN, dns.resolver.NoAnswer):
        raise TurnedDownError("the key of its DKIM signature is not published in DNS") from None
    except (Timeout, dns.resolver.NoNameservers, dns.resolver.NoResolverConfiguration):
        raise UndecidedError("DNS did not answer when asked for its DKIM key") from None
    records = [b"".join(record.strings) for record in answer]
    return next((record for record in records if b"p=" in record), b"")
