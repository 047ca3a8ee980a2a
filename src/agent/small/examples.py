"""The instruction and worked examples of each narrow question. Without examples a small model always picks the same."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Question:
    field: str
    instruction: str
    examples: dict[str, str]


KIND = Question(
    "kind",
    'Is the message a "question" that asks for information, a "change" that you must make, or only a "remark"?',
    {
        "Is the printer working?": "question",
        "Lock the back door.": "change",
        "Tell me how much Sam owes.": "question",
        "Could you let Ana know that I am late?": "change",
        "Could you tell me if Ana has replied?": "question",
        "Put Lee down for the night shift": "change",
        "List the open tickets.": "question",
        "If the tank is low, order more oil.": "change",
        "do i have to renew the permit": "question",
        "The show is over, so take it down.": "change",
        "Do not delete the draft.": "remark",
        "Thanks, that helps": "remark",
    },
)
NEEDS = Question(
    "needs",
    'Say what a message needs: "knowledge" for general knowledge, sums, the date, writing or small talk, and '
    '"records" for facts about particular people, things or places that must be looked up.',
    {
        "Who wrote Hamlet?": "knowledge",
        "Is the printer working?": "records",
        "What time is it?": "knowledge",
        "How much does Sam owe?": "records",
        "Good morning!": "knowledge",
        "How many are left?": "records",
        "How many metres are in a mile?": "knowledge",
    },
)
FORMULA = Question(
    "python",
    "Write the sentence as a Python expression.",
    {
        "Variables: seats, open\nthe hall is not open": "open == False",
        "Variables: age, weight\nIs the parcel heavier than 5 kilos?": "weight > 5",
        "Variables: signed, pages\nHas Sam signed the lease?": "signed == True",
        "Variables: signed, pages\nHow long is the lease?": "pages",
        "Variables: guests\nIs Ana among the guests?": "'Ana' in guests",
        "Variables: guests\nHow many guests are coming?": "len(guests)",
        "Variables: price, stock\nWhich is cheaper, the red one or the blue one?": "min(price)",
        "Variables: hours, rate\nWho works more, Al or Bea?": "max(hours)",
    },
)
