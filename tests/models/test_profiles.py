import subprocess
import sys

import pytest

from tests.models.test_turns import gateway

OPENAI = {"api_key": "key-0042"}
OWN = {"base_url": "http://127.0.0.1:8000/v1"}


@pytest.mark.parametrize(
    ("model", "chat", "expected"),
    [
        (None, {}, {"small": True, "context_tokens": 8192}),
        (None, {"small": False, "context_tokens": 4000}, {"small": False, "context_tokens": 4000}),
        ("local:owner/repo/Llama-3.3-70B-Q4_K_M.gguf", {}, {"small": False, "max_output_tokens": None}),
        ("local:owner/repo/SmolLM2-360M.gguf", {}, {"small": True}),
        ("llama3.3:70b", OWN, {"small": False}),
        ("llama3.2:3b", OWN, {"small": True}),
        ("Qwen3-30B-A3B", OWN, {"small": False}),
        ("mixtral-8x7b", OWN, {"small": False}),
        ("claude-sonnet-5-1m", OWN, {"small": False, "cache_control": False}),
        ("gemma3:27b", {"base_url": "http://127.0.0.1:11434/v1"}, {"context_tokens": 4096}),
        (None, OPENAI, {"responses_api": True, "reasons": True, "sees_images": True}),
        (None, OPENAI | {"responses_api": False}, {"responses_api": False}),
        ("gpt-4o-mini", OPENAI, {"responses_api": False, "reasons": False}),
        ("gpt-6-luna", OWN, {"responses_api": False}),
        ("gpt-6-astra", OWN, {"responses_api": True}),
        ("azure_openai:gpt-35-turbo", {}, {"reasons": False}),
        ("anthropic/claude-sonnet-5", {"base_url": "https://openrouter.ai/api/v1"}, {"cache_control": True}),
        ("anthropic:claude-sonnet-5", {"cache_control": False}, {"cache_control": False, "sees_images": True}),
    ],
)
def test_a_profile_comes_from_the_provider_the_name_and_the_settings(model, chat, expected):
    profile = gateway(model, **chat).profile
    assert {name: getattr(profile, name) for name in expected} == expected


def test_a_profile_imports_no_client():
    program = """
import sys
from pengenuity.models.gateway import Gateway
from pengenuity.settings import load_settings
for name in ("local", "anthropic:x", "llama3.2:3b"):
    Gateway(name, load_settings({})).profile
print(sorted({"langchain_core", "langchain", "openai", "httpx"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_the_reader_shares_the_server_but_not_what_describes_the_main_model():
    alone = gateway("large", **OWN, context_tokens=999)
    paired = gateway("large", **OWN, context_tokens=999, reader="cheap")

    assert alone.reader is alone
    assert (paired.reader.spec.name, paired.reader.spec.base_url) == ("cheap", OWN["base_url"])
    assert (paired.profile.context_tokens, paired.reader.profile.context_tokens) == (999, 32_768)
