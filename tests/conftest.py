import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.cli import Cli
from tests.support.embeddings import WordEmbeddings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SETTING_PREFIXES = (
    "AGENT_",
    "OPENAI_",
    "GOOGLE_",
    "UPSTASH_",
    "BRAVE_",
    "SEARXNG_",
    "VOYAGE_",
    "LANGSMITH_",
    "LANGCHAIN_",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in an empty folder, without the developer's settings, and with the web tools off."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_SEARCH", "none")


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def memory(tmp_path):
    """Real SQLite and Chroma in the default data folder, with an instant embedder."""
    from pengenuity import Memory

    with Memory(tmp_path / "agent_data", embeddings=WordEmbeddings()) as opened:
        yield opened
