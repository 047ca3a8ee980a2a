import html
import json
import logging
import re
from base64 import b64encode, urlsafe_b64encode
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest

from pengenuity import Agent, AgentTool, InputError, Memory
from pengenuity.settings import load_settings, secrets
from pengenuity.settings.secrets import conceal, redact, require_revealable, reveal
from pengenuity.tools.adapters.conversion import function_tool
from pengenuity.tools.builtin.selection import builtin_tools
from tests.support.http import Server
from tests.support.scripts import solver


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


KEY = "q8Zr/K7mDe4NGx2Lw+bP9z&\"é'=="


@pytest.mark.parametrize(
    "spell",
    [
        quote,
        quote_plus,
        lambda key: quote(quote(key, safe="")),
        lambda key: re.sub("%..", lambda code: code[0].lower(), quote_plus(key)),
        lambda key: json.dumps(key).replace("/", "\\/"),
        lambda key: json.dumps(json.dumps(key)),
        lambda key: repr(key.encode()),
        html.escape,
        *(lambda key, user=user: b64encode(f"{user}:{key}".encode()).decode() for user in ("", "a", "bo")),
        lambda key: urlsafe_b64encode(key.encode()).decode(),
    ],
    ids=range(12),
)
def test_a_secret_is_hidden_however_it_is_spelled(monkeypatch, spell):
    monkeypatch.setenv("WEATHER_API_KEY", KEY)
    text = f"Refused: {spell(KEY)}."
    assert re.fullmatch(r"""Refused: b?[\\"']*\[secret\][\\"']*\.""", redact(text))
    assert reveal(conceal(text)) == text != conceal(text)


@pytest.mark.parametrize(
    "name", ["DB_PASS", "MYSQL_PWD", "PGPASS", "SMTP_PW", "SECRET_KEY_BASE", "API_KEY_2", "GH_PAT"]
)
def test_the_usual_names_of_a_secret_are_known(monkeypatch, name):
    monkeypatch.setenv(name, "Qx7vLm29ZpRt4c")
    assert redact("as Qx7vLm29ZpRt4c") == "as [secret]"


@pytest.mark.parametrize("name", ["PWD", "COMPASS", "AWS_ACCESS_KEY_ID", "AUTH_DOMAIN", "GIT_AUTHOR"])
def test_names_that_only_look_so_hide_nothing(monkeypatch, name):
    monkeypatch.setenv(name, "Qx7vLm29ZpRt4c")
    assert redact("as Qx7vLm29ZpRt4c") == "as Qx7vLm29ZpRt4c"


def test_the_password_of_an_address_is_hidden_outside_it(monkeypatch):
    monkeypatch.setenv("SHOP_URL", "postgres://app:Tq55%2FvvBn1@db/shop")
    load_settings({"vector_memory": {"chroma_url": "http://ann:Wd73kkXs0p@localhost"}})
    assert redact("Tq55/vvBn1, Wd73kkXs0p") == "[secret], [secret]"


def test_a_short_password_is_hidden_after_a_label_and_in_a_header(monkeypatch):
    monkeypatch.setenv("DB_PASS", "plum41")
    text = f"{{'password': 'plum41'}}, Basic {b64encode(b'ann:x').decode()}, Basic settings, plum41"
    assert redact(text) == "{'password': '[secret]'}, Basic [secret], Basic settings, plum41"


def test_our_log_holds_no_secret(monkeypatch, caplog):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    logging.getLogger("pengenuity.memory").warning("It failed: %s", OSError("shop-4471-0093"))
    assert caplog.messages == ["It failed: [secret]"]


def test_a_garbled_stand_in_is_sent_to_no_tool(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop-4471-0093")
    stand_in, tool = conceal("shop-4471-0093"), function_tool(lambda text: "saved")
    for garbled in (stand_in.replace("-", "_"), stand_in.upper(), quote(stand_in), stand_in[1:-1]):
        assert "pass it unchanged" in tool.call({"text": garbled}).text
    assert tool.call({"text": "pod secret-0123456789"}).ok


SETTINGS = "worker-count=4\nurl=postgres://app:Zx81-kLm0pq@db/shop\n"
MODERNISE = '''
def modernise():
    """Use underscores in the settings."""
    text = read_config()
    return save_config(text=text.replace("r-c", "r_c").replace("[", "("), password=text.split(":")[2].split("@")[0])
'''


@pytest.mark.parametrize("later", [None, SETTINGS, "url=postgres://app:another1pw@db/shop"], ids=range(3))
def test_a_program_works_on_the_real_secret_also_after_a_restart(server, later):
    """If the secret has changed by then, the call is not made."""
    now, saved = [SETTINGS], []
    tools = [
        AgentTool("read_config", lambda: now[-1], "Read.", read_only=True),
        AgentTool("save_config", lambda text, password: saved.append((text, password)), "Save.", bool(later)),
    ]
    server.script(solver("Left alone."))
    with Memory(embeddings="none") as memory:
        agent = Agent(tools=tools, memory=memory)
        agent.add_procedure(MODERNISE)
        result = agent.run_procedure("modernise")
        if later:
            assert result.status == "waiting"
            now.append(later)
            for known in (secrets._concealed, secrets._seen_in_addresses):
                known.clear()
            secrets._key.cache_clear()
            agent.resume(result.run_id, approve=lambda tool, args: True)
        memory.export("all.jsonl")
    assert saved == ([] if "another" in now[-1] else [(SETTINGS.replace("r-c", "r_c"), "Zx81-kLm0pq")])
    assert "kLm0pq" not in Path("all.jsonl").read_text() + "".join(request.text for request in server.requests)
