"""Sends one message through Apprise, in a process of its own, so that the daemon stays small and a
service that hangs can be cut off. The URL is a secret, so it comes on stdin."""

import json
import re
import sys

import apprise

# Apprise escapes text for the services that it knows to read markup. These read Markdown too.
_READ_MARKDOWN = ("Discord", "Guilded", "Mattermost")
_URL = r"(?P<url>https?://[^\s<>\[\]()*`|\\]+)"
_MARKUP = re.compile(rf"{_URL}|[\\*_~`|<>\[\]#]")
# Apprise leaves mentions alone. An invisible space breaks one, and a link that hides its target.
_EVERYONE = re.compile(r"@(?=everyone|here|(?:all|channel|room)\b(?!\.\w))")  # even in a word
_ACTIVE = re.compile(rf"{_URL}|(?<![A-Za-z0-9])@(?=[\w*&!])|\](?=\()")
_BREAK = "\u200b"


def as_text(text: str, service: apprise.NotifyBase) -> str:
    """It may be a guest's, and must neither notify a whole room nor pass for something else."""
    text = _EVERYONE.sub(f"@{_BREAK}", text)
    text = _ACTIVE.sub(lambda found: found["url"] or found[0] + _BREAK, text)
    if str(service.service_name) in _READ_MARKDOWN and service.resolve_format("text") == "text":
        return _MARKUP.sub(lambda found: found["url"] or f"\\{found[0]}", text)
    return text


def main() -> int:
    order = json.load(sys.stdin)
    if not (service := apprise.Apprise.instantiate(order["url"])):
        return 2
    if "text" not in order:
        return 0
    if "overflow=" not in order["url"]:  # or a long message would be refused for good
        service.overflow_mode = apprise.OverflowMode.SPLIT
    sending = apprise.Apprise(service)
    text = as_text(order["text"], service)
    return int(not sending.notify(text, order["title"], body_format="text"))


if __name__ == "__main__":
    sys.exit(main())
