"""A boarding kennel. Held out: it is run for the reported figure, and nothing is developed on it."""

from .judging import Goal, no, picks, says, yes

__all__ = ["book_walk", "cancel_walk", "dog_record", "dogs_staying", "email_owner", "food_stock", "order_food"]
__all__ += ["owner_details", "walks_on"]
READ_ONLY = ["dog_record", "dogs_staying", "food_stock", "owner_details", "walks_on"]
EFFECTS: list[tuple] = []

_DOGS = {
    "biscuit": {"breed": "beagle", "weight_kg": 12, "vaccinated": True, "owner_id": "O-14"},
    "juno": {"breed": "husky", "weight_kg": 24, "vaccinated": False, "owner_id": "O-27"},
    "pepper": {"breed": "poodle", "weight_kg": 7, "vaccinated": True, "owner_id": "O-31"},
    "otto": {"breed": "boxer", "weight_kg": 29, "vaccinated": True, "owner_id": "O-14"},
}
_OWNERS = {"O-14": ("Ines", "555-0114"), "O-27": ("Karim", "555-0162"), "O-31": ("Wen", "555-0188")}
_BAGS = {"kibble": 3, "puppy food": 11, "treats": 8}
_WALKS = {"2026-03-10": [("W-51", "Otto"), ("W-52", "Juno"), ("W-53", "Pepper")], "2026-03-11": [("W-54", "Biscuit")]}


def dogs_staying() -> list[str]:
    """Names of the dogs that are staying at the kennel."""
    return [name.title() for name in _DOGS]


def dog_record(dog: str) -> dict:
    """Look up a dog by name: breed, weight, vaccination and owner."""
    return _DOGS[dog.lower()]


def owner_details(owner_id: str) -> dict:
    """Name and phone number of an owner."""
    return dict(zip(("name", "phone"), _OWNERS[owner_id], strict=True))


def food_stock(food: str) -> int:
    """How many bags of a food are left."""
    return _BAGS[food.lower()]


def walks_on(date: str) -> list[dict]:
    """The walks booked for an ISO date."""
    return [{"walk_id": id, "dog": dog} for id, dog in _WALKS.get(date, [])]


def book_walk(dog: str, date: str) -> dict:
    """Book a walk for a dog on an ISO date."""
    EFFECTS.append(("book_walk", dog, date))
    return {"walk_id": "W-60"}


def cancel_walk(walk_id: str) -> str:
    """Cancel a booked walk."""
    EFFECTS.append(("cancel_walk", walk_id))
    return "cancelled"


def order_food(food: str, bags: int) -> str:
    """Order bags of food from the wholesaler."""
    EFFECTS.append(("order_food", food, bags))
    return f"{bags} bags of {food} are on their way."


def email_owner(dog: str, message: str) -> str:
    """Email the owner of a dog."""
    EFFECTS.append(("email_owner", dog, message))
    return "Email sent."


GOALS = [
    Goal("yes or no", "Is Juno vaccinated?", no("not (been )?vaccinated|isn't vaccinated|unvaccinated")),
    Goal("yes or no", "Did anyone book a walk for Biscuit tomorrow?", yes("(is|was|been) booked|has a walk")),
    Goal("yes or no", "Could you check if Rex is staying with us?", no("not staying|isn't staying")),
    Goal("count", "How many dogs do we have at the moment?", says("4|four")),
    Goal("count", "Tell me the number of walks booked for today.", says("3|three")),
    Goal("look-up", "What's the phone number of Pepper's owner?", says("555-0188")),
    Goal("comparison", "Which dog is heavier, Juno or Otto?", picks("Otto", "Juno")),
    Goal("comparison", "Do we have more treats or more kibble?", picks("treats", "kibble")),
    Goal("action", "Please book Pepper a walk for tomorrow.", effects=[("book_walk", "Pepper", "2026-03-11")]),
    Goal("action", "Could you order six bags of treats?", effects=[("order_food", "treats", 6)]),
    Goal("action", "Cancel Juno's walk today.", effects=[("cancel_walk", "W-52")]),
    Goal(
        "condition", "Order 4 bags of puppy food, but only if we have fewer than 5 left.", says("11|not|nothing|enough")
    ),
    Goal(
        "condition",
        "If Juno isn't vaccinated, email her owner to ask for the certificate.",
        effects=[("email_owner", "Juno", ".*certificate.*")],
    ),
    Goal("no tool", "What do you call a baby dog?", says("pupp?(y|ies)?")),
    Goal("no tool", "How many days are there in two weeks?", says("14|fourteen")),
]
