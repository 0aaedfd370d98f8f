"""The child process: prepares the weights, serves them, and dies with its parent.

It reads one line of JSON on stdin and writes lines of JSON on stdout: progress, then a url or an
error. The key arrives that way so that it shows in no process list.
"""

import json
import os
import sys
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import xllamacpp

from lucy.errors import LucyError
from lucy.events import Progress
from lucy.model.embedded.prefixes import prefix_folder
from lucy.model.embedded.weights import find_weights
from lucy.settings.schema import EmbeddedSettings

LOADING = "Loading the model"


def main() -> None:
    launch = json.loads(sys.stdin.readline())
    settings = EmbeddedSettings(**launch["settings"])
    orphaned = threading.Thread(target=_exit_with_parent, daemon=True)
    orphaned.start()
    try:
        weights = find_weights(settings, lambda event: _tell(progress=asdict(event)))
        _tell(progress=asdict(Progress(LOADING)))
        server = xllamacpp.Server(server_parameters(weights, settings, launch))
    except Exception as error:
        reason = str(error).strip().partition("\n")[0]
        advice = "Check embedded.model and the connection to huggingface.co, or set model.name."
        _tell(error=reason if isinstance(error, LucyError) else f"{reason[:200]}. {advice}")
        os._exit(1)
    _tell(progress=asdict(Progress(LOADING, finished=True)))
    _tell(url=server.listening_address, weights=str(weights))
    orphaned.join()


def server_parameters(weights: Path, settings: EmbeddedSettings, launch: dict[str, Any]) -> object:
    parameters = xllamacpp.CommonParams()
    parameters.model.path = str(weights)
    parameters.hostnames = ["127.0.0.1"]
    parameters.api_keys = [launch["key"]]
    parameters.ui = parameters.endpoint_slots = False
    parameters.verbosity = 0
    parameters.n_parallel = launch["slots"]
    parameters.n_ctx = launch["slots"] * launch["window"]
    parameters.cache_ram_mib = 512
    parameters.cache_idle_slots = False
    with suppress(OSError):  # without it, each start reads the fixed prompts afresh
        prefix_folder().mkdir(parents=True, exist_ok=True)
        parameters.slot_save_path = f"{prefix_folder()}/"
    parameters.fit_params = parameters.warmup = False  # each would load the model once more
    # A cancelled request is only noticed between batches, and larger ones read no faster.
    parameters.n_batch = parameters.n_ubatch = 64
    # On a CPU, flash attention reads no faster and writes a third slower. Speculative decoding is
    # slower too, because checking a guess costs nearly as much as writing it.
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
