import pytest
from hypothesis import given
from hypothesis import strategies as st

from pengenuity import InputError, Memory
from pengenuity.integrations import MemoryVectorStore


@pytest.fixture
def words():
    """Keywords alone, so that a hit cannot be luck."""
    with Memory(embeddings="none") as memory:
        yield memory


def texts(hits):
    return [hit.text for hit in hits]


def add(memory, *texts, **options):
    return memory.remember_many([{"text": text, **options} for text in texts])


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cafe zurich", "Le café de Zürich ferme tôt"),
        ("kubernets", "Kubernetes runs the cluster"),
        ("cubernetes", "Kubernetes runs the cluster"),
        ("東京", "来週は東京で会議があります"),
        ("北京", "我们明天去北京开会"),
        ("AB-1234/x", "Order part AB-1234/X today"),
        ("C#", "The plugin is in C#"),
        ("МОСКВА", "Офис: Москва"),
        ("दिल्ली", "कार्यालय दिल्ली में है"),
    ],
)
def test_words_in_any_form_are_found(words, query, text):
    add(words, text, "The plugin is in C", "Order part AB-1235/X today", "京都に行きます")
    assert texts(words.recall(query, k=1)) == [text]


def test_any_string_is_a_query(memory):
    add(memory, "node-07 runs the build", thread="t")

    @given(
        st.text()
        | st.from_regex(r"(type:|tag:|last |9999-12-31|0001-01-01|in may|\d{1,3} years ago|\W){1,6}", fullmatch=True)
    )
    def check(query):
        assert all(hit.text == "node-07 runs the build" for hit in memory.recall(query))

    check()


def test_meaning_is_found_with_the_real_embedder():
    with Memory() as memory:
        add(
            memory,
            "My car needs new tyres",
            "The soup wants more salt",
            "Lorem ipsum. " * 400 + "Whales sing at night.",
        )
        [hit] = memory.recall("automobile repair", k=1)
        assert (hit.text, hit.reasons[0][:7]) == ("My car needs new tyres", "meaning")
        assert len(memory.recall("songs of whales")) == 3  # a long text is one hit


def test_filters(memory):
    memory.remember("github timed out", type="error", tags=["ci", "net"], at="2023-01-05")
    memory.remember("github is the host", tags=["ci"], layer="long", at="2024-01-05")
    memory.episodic.remember("pushed to github", tags=["git"])
    assert (
        texts(memory.recall("type:error github"))
        == texts(memory.recall("github", tags=["ci", "net"]))
        == ["github timed out"]
    )
    assert len(memory.recall("github", any_tags=["net", "git"])) == 2
    assert texts(memory.episodic.recall("github")) == ["pushed to github"]
    assert texts(memory.recall("github", layer="long")) == ["github is the host"]
    assert texts(memory.recall("github", since="2023-06-01", until="2024-06-01")) == ["github is the host"]
    assert texts(memory.recall("github host", all_words=True)) == ["github is the host"]
    assert texts(memory.recall("tag:git")) == ["pushed to github"]


def test_a_filter_finds_its_few_among_many_better_matches(memory):
    add(memory, *(f"invoice paid {n}" for n in range(900)))
    add(memory, *(f"parcel number {n}" for n in range(350)), tags=["rare"])
    assert [hit.tags for hit in memory.recall("invoice paid", k=5, tags=["rare"])] == [["rare"]] * 5


@pytest.mark.parametrize(
    ("options", "named"), [({"kind": "semantik"}, "kind"), ({"k": -1}, "k"), ({"since": "soon"}, "since")]
)
def test_a_bad_filter_is_named(memory, options, named):
    with pytest.raises(InputError, match=named):
        memory.recall("x", **options)


def test_a_period_in_the_query_is_favoured(words, days):
    for at in ("2023-04-10", "2023-05-10", "2023-06-10", "2029-12-26"):
        words.remember(f"Dentist visit {at[5:7]}", at=at)
    assert texts(words.recall("dentist in May 2023", k=1)) == ["Dentist visit 05"]
    assert texts(words.recall("dentist last week", k=1)) == ["Dentist visit 12"]


def test_yesterday_is_read_against_the_memorys_own_date(words):
    words.remember("The boiler was fixed yesterday", at="2022-03-01T09:00:00Z")
    words.remember("The boiler was fixed again", at="2022-08-01T09:00:00Z")
    [hit] = words.recall("boiler on 28 February 2022", k=1)
    assert '"yesterday" is 2022-02-28' in hit.reasons


def test_a_reply_is_found_through_its_question(words):
    add(words, "Lovely weather.", "What is your favourite novel?", "Middlemarch, without a doubt.", thread="chat")
    assert "Middlemarch, without a doubt." in texts(words.recall("favourite novel", k=2))


def test_a_two_step_question_finds_its_second_step(words):
    words.remember("A 1961 film directed by Mira Voss.", title="Winter Harbour")
    words.remember("She was born in Tartu.", title="Mira Voss")
    add(words, "The director of the bank was born rich.", "A film director was born today.")
    first, second = words.recall("Where was the director of Winter Harbour born?", k=2)
    assert (first.title, second.title) == ("Winter Harbour", "Mira Voss")
    assert 'named by "Winter Harbour"' in second.reasons


def test_entities_links_and_paths(words):
    words.entity("Robert Diaz", aliases=["Bobby"], text="He runs the depot.")
    note, far = add(words, "Bobby keeps the spare key", "Alarm code 4471")
    words.link(note.id, far.id, "needs")
    assert [step.memory.id for step in words.path("robert diaz", far.id)] == [note.id, far.id]
    assert {(n.type, n.direction) for n in words.neighbours(note.id)} == {("needs", "out"), ("mentions", "out")}
    assert {"Alarm code 4471", "He runs the depot."} <= set(texts(words.recall("spare key")))


def test_a_new_value_supersedes_and_the_old_one_can_come_back(words):
    def lives(city, at):
        return words.remember(
            f"Ann's home is {city}", at=at, details={"subject": "Ann", "relation": "lives in", "object": city}
        )

    oslo, _ = lives("Oslo", "2020-01-01"), lives("Rome", "2023-01-01")
    assert texts(words.recall("Ann")) == ["Ann's home is Rome"]
    assert texts(words.recall("Ann", as_of="2021-01-01")) == ["Ann's home is Oslo"]
    assert words.get(oslo.id).details["valid_until"].startswith("2023-01-01")
    lives("Bern", "2010-01-01")  # old news does not displace new
    words.restore(oslo.id)
    assert texts(words.recall("Ann")) == ["Ann's home is Oslo"]


def test_only_a_stated_change_supersedes(words):
    monday, _ = add(words, "Standup is on Monday", "Standup is no longer Monday, it is Thursday")
    add(words, "The depot stores grain", "The depot also hosts the radio mast")
    assert texts(words.recall("standup")) == ["Standup is no longer Monday, it is Thursday"]
    assert "superseded" in words.why(monday.id).history[-1].reason
    assert len(words.recall("depot")) == 2


@pytest.mark.parametrize(
    ("old", "new", "standing"),
    [
        ("The wifi password is apple123", "The wifi password is now pear456", 1),
        ("The deadline is Friday", "The deadline has moved to Monday", 1),
        ("Bob likes tea", "Bob doesn't like tea anymore", 1),
        ("Ann lives in Rome", "Ann moved to Oslo", 1),
        ("Ann lives in Rome", "Ann moved to the sales team", 2),
        ("Ann's phone is 555-0101", "Ann's phone is now broken", 2),
        ("The van is blue", "The van is now in the garage", 2),
    ],
)
def test_a_change_supersedes_only_a_value_of_its_own_sort(words, old, new, standing):
    add(words, old, new)
    assert len(words.recall(old)) == standing


def test_other_conflicts_stand_side_by_side_and_are_marked(words):
    first, second = words.remember("Ann's phone is 555-0101"), words.remember("Ann's phone is 555-0199")
    reasons = {hit.id: hit.reasons[-1] for hit in words.recall("phone")}
    assert reasons == {first.id: f"conflicts with {second.id}", second.id: f"conflicts with {first.id}"}


def test_shared_namespaces_are_read_and_written_as_allowed(words):
    words.in_namespace("team").remember("The gate code is 12")
    words.in_namespace("team").remember("gate scratch note", layer="working")
    words.in_namespace("secret").remember("The gate key is under the mat")
    with Memory(embeddings="none", shared={"team": "read", "board": "write"}) as memory:
        memory.remember("The gate sticks", into="board")
        assert {hit.namespace for hit in memory.recall("gate")} == {"team", "board"}
        assert len(memory.recall("gate")) == 2
        with pytest.raises(InputError, match="may not write"):
            memory.remember("x", into="team")


@pytest.mark.parametrize(
    ("item", "named"),
    [
        ({"importance": 1.5}, "importance"),
        ({"text": " "}, "empty"),
        ({"tag": "x"}, "tags"),
        ({"ttl": -1}, "ttl"),
        ({"text": "x" * 1_000_001}, "1,000,000"),
    ],
)
def test_one_bad_item_stores_none(words, item, named):
    with pytest.raises(InputError, match=f"Item 2.*{named}"):
        words.remember_many([{"text": "fine"}, {"text": "odd"} | item])
    assert words.stats().active == 0


def test_until_a_date_takes_in_all_of_that_day(words):
    words.remember("The boiler was fixed", at="2024-03-15T16:00:00Z")
    assert [len(words.recall("boiler", until=day)) for day in ("2024-03-14", "2024-03-15")] == [0, 1]


def test_a_key_is_kept_out_of_every_field(words, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "tok-1234567890")
    record = words.remember("Use tok-1234567890", title="tok-1234567890", metadata={"auth": ["tok-1234567890"]})
    words.update(record.id, metadata={"again": "tok-1234567890"})
    assert "tok-1234567890" not in repr(words.why(record.id))


def test_deep_metadata_is_refused(words):
    deep = {}
    for _ in range(5000):
        deep = {"inner": deep}
    with pytest.raises(InputError, match="nested"):
        words.remember("x", metadata=deep)
    with pytest.raises(InputError, match="nested"):
        MemoryVectorStore(words).add_texts(["x"], [deep])


def test_any_of_very_many_tags(words):
    record = words.remember("The boiler was fixed", tags=["room-1400"])
    assert [hit.id for hit in words.recall("boiler", any_tags=[f"room-{n}" for n in range(1500)])] == [record.id]
