import json
import os
import stat
import subprocess
from pathlib import Path

import pytest

from pengenuity import InputError
from pengenuity.settings import ENVIRONMENT, load_settings, save_settings
from pengenuity.settings.secrets import redact
from tests.support.cli import COMMAND


def write_config(text, encoding="utf-8"):
    Path("agent_data").mkdir(exist_ok=True)
    Path("agent_data/config.yaml").write_bytes(text.encode(encoding))


def test_flags_beat_the_environment_then_dotenv_then_the_config_file(monkeypatch):
    write_config("agent:\n  name: from config\n")
    assert load_settings().agent.name == "from config"
    Path(".env").write_text("AGENT_NAME=from dotenv\n")
    assert load_settings().agent.name == "from dotenv"
    monkeypatch.setenv("AGENT_NAME", "from environment")
    assert load_settings().agent.name == "from environment"
    assert load_settings({"agent.name": "from flag"}).agent.name == "from flag"


def test_a_value_in_the_config_file_is_what_it_looks_like():
    args = "{zip: 01234, country: NO, at: 18:30, count: 1_000, share: 0.5, rush: true}"
    write_config(f"triggers:\n  on: {{every: 1h, procedure: ship, model_may_act: yes, args: {args}}}\n")
    trigger = load_settings().triggers["on"]
    assert trigger.args == {"zip": "01234", "country": "NO", "at": "18:30", "count": 1000, "share": 0.5, "rush": True}
    assert trigger.model_may_act is True
    write_config("triggers:\n  often:\n    cron: */5 * * * *\n")
    with pytest.raises(InputError, match=r"line 3: .*put quotes around a value that begins with \*"):
        load_settings()


def test_an_empty_value_is_unset(monkeypatch):
    write_config("model:\nagent:\n  name: Ada\nretention:\n")
    Path(".env").write_text("AGENT_NAME=\nOPENAI_API_KEY=''\n")
    monkeypatch.setenv("AGENT_NAME", " ")
    settings = load_settings({"agent.name": ""})
    assert (settings.agent.name, settings.model, settings.chat.api_key) == ("Ada", None, None)


def test_the_sample_file_names_every_variable_and_changes_nothing():
    sample = (Path(__file__).parent.parent / ".env.sample").read_text()
    before = load_settings()
    Path(".env").write_text(sample)
    assert load_settings() == before
    assert {line.rstrip("=") for line in sample.splitlines() if line.endswith("=")} >= set(ENVIRONMENT)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_files_saved_on_windows_are_read(encoding):
    Path(".env").write_bytes('export AGENT_ROLE = "gérante du café"  # note\r\n'.encode(encoding))
    write_config("agent:\r\n  name: Zoë Müller\r\n", encoding)
    agent = load_settings().agent
    assert (agent.name, agent.role) == ("Zoë Müller", "gérante du café")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("retension:\n  min_score: 0.2", "Did you mean 'retention'"),
        ("retention:\n  min_scor: 0.2", "Did you mean 'min_score'"),
        ("retention:\n  min_score: 7", "retention.min_score"),
        ("agent:\n\tname: x", "line 2"),
        ("agent:\n  name: A\nagent:\n  role: B", "line 3: agent is given twice"),
        ("- a list", "name: value"),
    ],
)
def test_a_bad_config_file_is_explained(config, message):
    write_config(config)
    with pytest.raises(InputError, match=message):
        load_settings()


def test_a_misspelt_variable_gets_a_hint(cli):
    Path(".env").write_text("AGENT_NAMSPACE=work\nPOSTGRES_USER=someone\n")
    hints = cli("stats").stderr
    assert "Did you mean AGENT_NAMESPACE?" in hints
    assert "POSTGRES_USER" not in hints


def test_an_accent_in_dotenv_works_in_an_ascii_locale():
    Path(".env").write_text("AGENT_NAMESPACE=café\n", encoding="utf-8")
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert json.loads(subprocess.check_output([COMMAND, "stats", "--json"], env=env))["namespace"] == "café"


def test_saved_settings_are_private_and_a_bad_change_saves_nothing():
    save_settings(Path("agent_data"), {"retention.max_entries": 50, "api_token": "a-saved-token"})
    with pytest.raises(InputError, match="max_entries"):
        save_settings(Path("agent_data"), {"retention.max_entries": -1})
    assert load_settings().retention.max_entries == 50
    assert stat.S_IMODE(Path("agent_data/config.yaml").stat().st_mode) == 0o600
    assert redact("it is a-saved-token") == "it is [secret]"
