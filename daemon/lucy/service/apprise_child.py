"""Sends one message through Apprise, in a process of its own, so that the daemon stays small and a
service that hangs can be cut off. The URL is a secret, so it comes on stdin."""

import json
import sys

import apprise


def main() -> int:
    order = json.load(sys.stdin)
    if not (service := apprise.Apprise.instantiate(order["url"])):
        return 2
    if "text" not in order:
        return 0
    if "overflow=" not in order["url"]:  # or a long message would be refused for good
        service.overflow_mode = apprise.OverflowMode.SPLIT
    sending = apprise.Apprise(service)
    return int(not sending.notify(order["text"], order["title"], body_format="text"))


if __name__ == "__main__":
    sys.exit(main())
