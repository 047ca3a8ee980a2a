"""The local model: llama.cpp's server, in this process and on loopback only."""

import atexit
import os
import secrets
from functools import cache
from pathlib import Path
from typing import Any

from ...errors import ProviderError
from .weights import fetch_weights

_PROMPT_CACHE_MIB = 1024  # keeps earlier prompts, so that deciding and extracting do not evict each other


def serve_local_model(name: str, context_tokens: int, threads: int | None) -> tuple[str, str]:
    """The address of a Chat Completions server for the model, and its key."""
    return _serve(fetch_weights(name), context_tokens, threads or os.cpu_count() or 1)


@cache
def _serve(weights: Path, context_tokens: int, threads: int) -> tuple[str, str]:
    """One server for each model serves every agent in the process."""
    import xllamacpp

    key = secrets.token_urlsafe()
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.n_ctx, params.n_parallel, params.cache_ram_mib = context_tokens, 1, _PROMPT_CACHE_MIB
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = threads
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.warmup, params.verbosity = False, 0
    try:
        running: list[Any] = [xllamacpp.Server(params)]
    except Exception as error:  # the library raises whatever its C++ code threw
        raise ProviderError(f"Cannot load the local model {weights}: {error}") from error
    atexit.register(running.clear)  # its threads must stop while the interpreter is still whole
    return f"{running[0].listening_address}/v1", key
