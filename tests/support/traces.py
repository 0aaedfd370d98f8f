"""Looking for a text in a home's bytes, apart from the way that Lucy does."""

import json
import subprocess
import sys

_SCRIPT = """
import json, pathlib, sys
root, texts = json.load(sys.stdin)
files = {p: p.read_bytes().lower() for p in pathlib.Path(root).rglob("*") if p.is_file()}
print(json.dumps([[t, p.name] for t in texts for p in files if t.lower().encode() in files[p]]))
"""


def occurrences(home, texts):
    """From another process: opening a live SQLite file here would drop the daemon's locks."""
    order = json.dumps([str(home.path), [*texts]])
    return json.loads(
        subprocess.check_output([sys.executable, "-c", _SCRIPT], input=order.encode())
    )


def files_holding(home, text):
    return [name for _, name in occurrences(home, [text])]
