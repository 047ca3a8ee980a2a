import os
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, settings

from pengenuity.system import clock
from tests.support.chat_server import ChatServer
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
    "OTEL_",
)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in an empty folder, without the developer's settings, and with the web tools off."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AGENT_SEARCH", "none")
    clock.configure(None, None)


@pytest.fixture
def cli():
    return Cli()


@pytest.fixture
def memory(tmp_path, server):
    """Real SQLite and Chroma in the default data folder, with an instant embedder and a scripted model."""
    from pengenuity import Memory

    with Memory(tmp_path / "agent_data", embeddings=WordEmbeddings()) as opened:
        yield opened


@pytest.fixture
def server(monkeypatch):
    """A scripted chat model, which the settings name."""
    with ChatServer() as scripted:
        for name, value in scripted.env.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setattr("pengenuity.models.sending.endpoint.FIRST_WAIT", 0.01)
        yield scripted


@pytest.fixture
def days():
    """`days(n)` moves a simulated clock on."""
    now = [datetime(2030, 1, 1, tzinfo=UTC)]

    def advance(count):
        now[0] += timedelta(days=count)

    with clock.simulated(lambda: now[0]):
        yield advance


@pytest.fixture
def configure():
    """Writes `config.yaml` in the default data folder."""

    def write(**settings):
        Path("agent_data").mkdir(exist_ok=True)
        Path("agent_data/config.yaml").write_text(yaml.safe_dump(settings))

    return write
