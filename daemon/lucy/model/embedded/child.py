"""The child process: prepares the weights, serves them, and dies with its parent.

It reads one line of JSON on stdin and writes lines of JSON on stdout: progress, then a url or an
error. The key arrives that way so that it shows in no process list.
"""

import json
import os
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import xllamacpp

from lucy.errors import LucyError
from lucy.events import Progress
from lucy.model.embedded.weights import find_weights
from lucy.settings.schema import EmbeddedSettings

LOADING = "Loading the model"


def main() -> None:
    order = json.loads(sys.stdin.readline())
    settings = EmbeddedSettings(**order["settings"])
    orphaned = threading.Thread(target=_exit_with_parent, daemon=True)
    orphaned.start()
    try:
        weights = find_weights(settings, lambda event: _tell(progress=asdict(event)))
        _tell(progress=asdict(Progress(LOADING)))
        server = xllamacpp.Server(_parameters(weights, settings, order["window"], order["key"]))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        advice = "Check embedded.model and the connection to huggingface.co, or set model.name."
        _tell(error=reason if isinstance(error, LucyError) else f"{reason[:200]}. {advice}")
        os._exit(1)
    _tell(progress=asdict(Progress(LOADING, finished=True)))
    _tell(url=server.listening_address)
    orphaned.join()


def _parameters(weights: Path, settings: EmbeddedSettings, window: int, key: str) -> object:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [key]
    parameters.ui = parameters.endpoint_slots = False
    parameters.verbosity = 0
    # One slot keeps the conversation cached while background work uses the other.
    parameters.n_parallel = 2
    parameters.n_ctx = 2 * window
    parameters.cache_ram_mib = 1024
    parameters.cache_idle_slots = False
    # After an eviction, shift the remaining messages instead of reading them again.
    parameters.n_cache_reuse = 32
    # A cancelled request is only noticed between batches.
    parameters.n_batch = parameters.n_ubatch = 32
    # On a CPU, flash attention reads no faster and writes a third slower.
    parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    threads = settings.threads or min(8, _usable_cores())
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = threads
    return parameters


def _usable_cores() -> int:
    """More threads than cores makes it crawl, and a container may allow only some."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 2


def _tell(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _exit_with_parent() -> None:
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main()
