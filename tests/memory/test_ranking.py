"""What comes first, what takes one place, and when nothing fits."""

import pytest
from langchain_core.embeddings import Embeddings

from pengenuity import InputError, Memory
from pengenuity.integrations import MemoryRetriever
from pengenuity.memory.recall import RELEVANT
from tests.support.embeddings import WordEmbeddings

HOUSEHOLD = [
    "The user's brother Ivo works in Ghent.",
    "The user's bicycle is a red Brompton.",
    "The chimney was swept in September.",
    "The user has choir practice on Wednesdays.",
    "The user's cat is called Pepper.",
    "The user pays the rent by standing order.",
]
ANSWERED = ["Where does Ivo work?", "What is the user's cat called?", "chimney sweep"]
UNANSWERED = ["What is the user's shoe size?", "Who wrote Middlemarch?", "interest rates"]


@pytest.fixture(params=["local", "none"])
def either(request):
    with Memory(embeddings=request.param) as memory:
        yield memory


def add(memory, *texts, **options):
    return memory.remember_many([{"text": text, **options} for text in texts])


def found(memory, query, **options):
    return [hit.text for hit in memory.recall(query, **options)]


def test_one_threshold_tells_answers_from_nothing(either):
    add(either, *HOUSEHOLD)
    assert [found(either, query, min_relevance=RELEVANT, k=1) for query in ANSWERED] == [
        [HOUSEHOLD[place]] for place in (0, 4, 2)
    ]
    best = [max((hit.relevance for hit in either.recall(query)), default=0) for query in ANSWERED + UNANSWERED]
    assert 1 >= min(best[:3]) > max(best[3:]) >= 0
    assert max(best[4:]) < RELEVANT


def test_relevance_allows_for_an_embedder_that_finds_everything_near():
    class Crowded(Embeddings):
        def embed_documents(self, texts):
            return list(map(self.embed_query, texts))

        def embed_query(self, text):
            vector = WordEmbeddings(size=512).embed_query(text)
            return [2 * sum(value**2 for value in vector) ** 0.5, *vector]  # any two have a cosine of 0.8 or more

    with Memory(embeddings=Crowded()) as memory:
        add(memory, *HOUSEHOLD)
        assert found(memory, "interest rates", min_relevance=RELEVANT) == []
        assert found(memory, "chimney swept", min_relevance=RELEVANT) == [HOUSEHOLD[2]]


def test_the_retriever_and_the_command_take_a_least_relevance(cli, monkeypatch):
    monkeypatch.setenv("AGENT_EMBEDDINGS", "none")
    with Memory() as memory:
        add(memory, *HOUSEHOLD)
        query = "Who in Ghent sells spare organ pipes?"
        assert [len(MemoryRetriever(memory=memory, min_relevance=least).invoke(query)) for least in (0, 0.6)] == [1, 0]
        with pytest.raises(InputError, match="min_relevance"):
            memory.recall(query, min_relevance=60)
    assert "Nothing matches" in cli("recall", query, "--min-relevance", "0.6").stdout


def test_copies_take_one_place(either):
    add(either, "Noor plays chess on Sundays.", "On Sundays, Noor plays chess", "Noor usually plays chess on Sunday!")
    add(either, "After work Noor sometimes plays the cello in a quartet.", *HOUSEHOLD)
    first, second = found(either, "What does Noor play?", k=2)
    assert "chess" in first and "cello" in second
    assert sum("chess" in text for text in found(either, "Noor chess", min_relevance=RELEVANT)) == 1
    assert sum("chess" in text for text in found(either, "Noor chess")) == 3


def test_paraphrases_leave_room():
    with Memory() as memory:
        add(memory, *(f"The user {verb} hiking in the mountains." for verb in ("likes", "loves", "enjoys")))
        add(memory, "The user enjoys baking bread.", *HOUSEHOLD)
        assert "The user enjoys baking bread." in found(
            memory, "What does the user enjoy doing outdoors or at home?", k=2
        )


@pytest.mark.parametrize(
    "texts",
    [
        ("Ada owes Bo money for the tickets.", "Bo owes Ada money for the tickets."),
        ("The freezer in the cellar is set to -18.", "The freezer in the cellar is set to 18."),
        ("The monthly fee for the garage is $40.", "The monthly fee for the garage is €40."),
        ("The night train goes from Rome to Vienna.", "The night train goes to Rome from Vienna."),
        ("The back door is locked at night.", "The back door is not locked at night."),
        ("The spare key for the shed is in the kitchen drawer.", "The spare key for the van is in the kitchen drawer."),
    ],
)
def test_what_only_looks_alike_is_all_recalled(either, texts):
    add(either, *texts, *HOUSEHOLD)
    assert set(found(either, texts[0], k=2, min_relevance=RELEVANT)) == set(texts)


def test_the_same_event_on_two_days_is_two_events(either):
    for day in ("2026-01-05", "2026-01-12"):
        either.episodic.remember("Went swimming.", at=day)
    assert len(found(either, "swimming", min_relevance=RELEVANT)) == 2


@pytest.mark.parametrize("times", [3, 120])
def test_earlier_askings_stay_behind_the_answer(either, times):
    either.remember("The passports are in the biscuit tin above the fridge.")
    for number in range(times):
        asked = ("Where did I put the passports?", "where are my passports", "Have you seen the passports?")[number % 3]
        turns = [{"text": asked, "actor": "user"}, {"text": "I could not say.", "actor": "assistant"}]
        either.episodic.remember_many(turn | {"thread": f"talk-{number}"} for turn in turns)
    assert "biscuit tin" in found(either, "Where did I put the passports?")[0]


@pytest.mark.parametrize(
    ("query", "earlier", "later"),
    [
        ("When is the team offsite?", "The team offsite is on 4 June.", "Team offsite postponed, new date 18 June."),
        (
            "When does my flight to Oslo leave?",
            "My flight to Oslo leaves at 9.",
            "Correction: the flight leaves at 11.",
        ),
        (
            "What is the door code?",
            "The door code is 1234.",
            "From Monday the door code will be 9876, says the landlord.",
        ),
    ],
)
def test_the_later_of_two_notes_comes_first(either, query, earlier, later):
    add(either, earlier, *HOUSEHOLD, later)
    first, second = either.recall(query, k=2)
    assert (first.text, second.text) == (later, earlier)
    assert first.score >= second.score


@pytest.mark.parametrize(
    ("query", "earlier", "later"),
    [
        (
            "staging database host",
            "The staging database host is db-1.",
            "The production database host changed to db-2.",
        ),
        ("When does Mia swim?", "Mia swims on Mondays.", "Leo swims on Tuesdays."),
        ("Where does the user live?", "The user lives in Porto.", "The user's sister Mara lives in Oslo."),
    ],
)
def test_a_later_note_on_something_else_stays_behind(either, query, earlier, later):
    add(either, earlier, later)
    assert found(either, query)[0] == earlier


def test_an_answer_is_found_some_messages_after_its_question(either):
    talk = [
        ("Ben", "which novel is your favourite?"),
        ("Ben", "just curious"),
        ("Eve", "hmm"),
        ("Eve", "has to be Emma"),
    ]
    talk += [("Ben", f"the bus was {number} minutes late") for number in range(30)]
    either.episodic.remember_many({"actor": actor, "text": text, "thread": "chat"} for actor, text in talk)
    assert "has to be Emma" in found(either, "What is Eve's favourite novel?", k=3)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("dinner yesterday", "stew"),
        ("dinner today", "pasta"),
        ("dinner on 9 March", "soup"),
        ("What was mended on 10 March 2026?", "tap"),
    ],
)
def test_days_are_the_users_whichever_zone_stored_them(monkeypatch, query, wanted):
    monkeypatch.setenv("AGENT_TIMEZONE", "Asia/Tokyo")
    with Memory(embeddings="none") as memory:
        for day, text in [
            (9, "Dinner: soup"),
            (10, "Dinner: stew"),
            (11, "Dinner: pasta"),
            (11, "Mended the tap yesterday"),
        ]:
            memory.episodic.remember(text, at=f"2026-03-{day:02}T19:30:00-07:00")  # the next day in UTC
        memory.episodic.remember("Mended the gate today", at="2026-03-09T19:30:00-07:00")
    monkeypatch.setenv("AGENT_TIMEZONE", "America/Los_Angeles")
    monkeypatch.setenv("AGENT_NOW", "2026-03-11T22:00:00")
    with Memory(embeddings="none") as memory:
        assert wanted in found(memory, query)[0]


def test_a_span_reaches_back_from_today(days):
    with Memory(embeddings="none") as memory:
        for at in ("2029-12-20", "2029-12-29", "2029-11-02"):
            memory.episodic.remember(f"Baked bread {at[5:]}", at=at)
        assert set(found(memory, "baking in the past two weeks", k=2)) == {"Baked bread 12-20", "Baked bread 12-29"}


def test_a_memory_with_all_of_a_thousand_tags_is_found(memory):
    tags = [f"shelf-{number}" for number in range(1000)]
    memory.remember("The ladder is short", tags=tags[:-1])
    memory.remember("The ladder is long", tags=tags)
    assert found(memory, "ladder", tags=tags) == ["The ladder is long"]


@pytest.mark.parametrize(
    "piece", [" ", "a", "A ", "1", "1,", "-", "a-", "(", "?", "\n", "東", "last ", "May 1 ", "tag:x "]
)
def test_a_long_run_of_anything_does_not_hang(piece):
    text = f"Where {piece * (49_000 // len(piece))} is it"
    with Memory(embeddings="none") as memory:
        add(memory, text, text, kind="episodic", actor="user", thread="talk")
        memory.remember(text)
        assert len(memory.recall(text.replace("tag:", ""))) == 3


def test_what_a_process_learns_first_is_found_by_its_meaning():
    with Memory() as memory:
        memory.learn([{"role": "user", "content": "We got a puppy"}])
    with Memory() as memory:
        assert found(memory, "dog", min_relevance=RELEVANT) == ["We got a puppy"]
