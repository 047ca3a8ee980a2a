from pathlib import Path

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.settings import load_settings
from pengenuity.settings.secrets import conceal, redact, require_revealable, reveal
from pengenuity.tools.adapters.conversion import function_tool
from pengenuity.tools.builtin.selection import builtin_tools
from tests.support.http import Server


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "created_at"),
        ("CACHE_KEY", "orders-2026-summary_v2"),
        ("PARTITION_KEY", "customerAccountId"),
        ("S3_KEY", "reports/2026/q1.csv"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("OPENAI_API_KEY", "your-api-key-here"),
        ("EOS_TOKEN", "<|endoftext|>"),
        ("SSH_PRIVATE_KEY", "/home/ann/.ssh/id_rsa"),
        ("SSH_PRIVATE_KEY", "/Users/Ann/.ssh/id_rsa"),
        ("ISSUE_KEY", "PROJ-12345"),
    ],
)
def test_an_ordinary_value_is_no_secret_for_its_name(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"Use {value} here.") == f"Use {value} here."


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STRIPE_KEY", "sk_live_9fQ2xLm07TzPa1"),
        ("MAPS_KEY", "0b7e1c9a-52d4-4c1e-9a77-3f0d2b6e8c41"),
        ("DB_PASSWORD", "correct-horse-battery"),
        ("GH_TOKEN", 'a"b\\c-12345'),
    ],
)
def test_a_real_secret_is_hidden_also_inside_json(monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    assert redact(f"Use {value} here.") == "Use [secret] here."
    assert function_tool(lambda: [value]).call({}).text == f'["{conceal(value)}"]'


def test_a_password_that_is_a_word_is_hidden_beside_its_name(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    assert redact("DB_PASSWORD=swordfish, and grilled swordfish") == "DB_PASSWORD=[secret], and grilled swordfish"


@pytest.mark.parametrize(
    "text",
    [
        *(
            f"postgresql://user:{word}@host/db"
            for word in ("PASSWORD", "pass", "<password>", "${PW}", "{pw}", "%s", "****")
        ),
        "postgresql://postgres:postgres@localhost",
        "http://localhost:8000?to=ann@example.com",
        '["http://localhost:8000","ann@example.com"]',
        r"http://localhost:8000\nann@example.com",
        "docker://nginx:1.27@sha256:0b7e1c9a",
    ],
)
def test_a_placeholder_in_an_address_stays(text):
    assert redact(text) == text


def test_a_password_with_an_at_sign_is_hidden_whole():
    assert redact("redis://:p@ss-41@cache:6379/0") == "redis://:[secret]@cache:6379/0"


def test_a_secret_passes_from_one_tool_to_the_next_unseen():
    address, got = "postgresql://ann:plum4471@db/shop", []
    shown = function_tool(lambda: address).call({}).text
    function_tool(lambda url: got.append(url)).call({"url": shown})
    assert ("plum" in shown, conceal(shown), got) == (False, shown, [address])


def test_only_a_stand_in_that_was_given_out_is_turned_back(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    assert reveal(redact("shop-4471-0093")) == "[secret]"
    with pytest.raises(InputError, match="Fetch it again"):
        require_revealable("[secret-0123456789]")


def test_the_web_tools_are_given_no_secrets(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    with Server(lambda asked: {"results": []}) as server:
        settings = load_settings({"tools": {"search": "searxng", "search_url": server.url}})
        search = next(tool for tool in builtin_tools(settings) if tool.name == "web_search")
        assert "not given secrets" in search.call({"query": conceal("shop-4471-0093")}).text
    assert server.asked == []


def test_no_way_in_stores_a_key(server, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", key := "shop-4471-0093")
    got = []
    with Memory(embeddings="none") as memory:
        agent = Agent(tools=[AgentTool("look", lambda q: got.append(q), "Look.")], memory=memory)
        memory.entity(f"Key {key}")
        memory.remember("A note", actor=key, thread=key, type=key)
        agent.teach("Look at the shop", [("look", {"q": key}, "open")], f"It is open to {key}")
        agent.add_procedure('def peek(q: str):\n    """Peek."""\n    look(q=q)\n    return "done"')
        assert (agent.run_procedure("peek", q=key).answer, got) == ("done", [key])
        memory.export("all.jsonl")
    assert "4471" not in Path("all.jsonl").read_text()
