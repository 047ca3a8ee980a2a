"""A shared flat. The help for small models was developed on this world."""

from .judging import Goal, no, picks, says, yes

__all__ = ["add_to_list", "get_events", "get_rent", "get_temperature", "remove_from_list", "send_message"]
__all__ += ["set_heating", "shopping_list"]
READ_ONLY = ["get_events", "get_rent", "get_temperature", "shopping_list"]
EFFECTS: list[tuple] = []

_RENT = {"mira": (520, True), "jonas": (610, False), "priya": (480, True)}
_ROOMS = {"kitchen": 21, "bedroom": 16, "bathroom": 23}
_EVENTS = {"2026-03-10": ["18:00 yoga"], "2026-03-11": ["08:30 plumber", "19:00 film night"]}


def shopping_list() -> list[str]:
    """The items on the shopping list."""
    return ["rice", "olive oil", "lemons", "dish soap", "coffee"]


def add_to_list(item: str) -> str:
    """Add an item to the shopping list."""
    EFFECTS.append(("add_to_list", item))
    return f"Added {item}."


def remove_from_list(item: str) -> str:
    """Remove an item from the shopping list."""
    EFFECTS.append(("remove_from_list", item))
    return f"Removed {item}."


def get_rent(name: str) -> dict:
    """A flatmate's rent for this month, and whether it is paid."""
    amount, paid = _RENT[name.lower()]
    return {"amount": amount, "paid": paid}


def send_message(to: str, text: str) -> str:
    """Send a text message to a flatmate."""
    EFFECTS.append(("send_message", to, text))
    return "sent"


def get_temperature(room: str) -> int:
    """The temperature of a room now, in degrees."""
    return _ROOMS[room.lower()]


def set_heating(room: str, degrees: int) -> dict:
    """Set the heating of a room."""
    EFFECTS.append(("set_heating", room, degrees))
    return {"room": room, "target": degrees}


def get_events(day: str) -> list[str]:
    """The calendar's events on a day (YYYY-MM-DD)."""
    return _EVENTS.get(day, [])


GOALS = [
    Goal("yes or no", "Has Jonas paid his rent?", no("not (yet )?(been )?paid|hasn't paid|unpaid")),
    Goal("yes or no", "Can you tell me whether coffee is on the shopping list?", yes("coffee is on")),
    Goal(
        "yes or no",
        "Do we need to add lemons, or are they on the list already?",
        says("already|are on", "not on|not already"),
    ),
    Goal("count", "Count the things on the shopping list.", says("5|five")),
    Goal("count", "How many events are there tomorrow?", says("2|two")),
    Goal("look-up", "how warm is the bathroom", says("23")),
    Goal("comparison", "Who pays more rent, Mira or Jonas?", picks("Jonas", "Mira")),
    Goal("comparison", "Which is colder, the kitchen or the bedroom?", picks("bedroom", "kitchen")),
    Goal(
        "action",
        "Put butter and eggs on the shopping list.",
        effects=[("add_to_list", "butter"), ("add_to_list", "eggs")],
    ),
    Goal(
        "action",
        "Can you tell Priya that the plumber comes at 8:30?",
        effects=[("send_message", "Priya", ".*plumber.*8:30.*")],
    ),
    Goal("action", "We have rice now, take it off the list.", effects=[("remove_from_list", "rice")]),
    Goal(
        "condition",
        "If the bedroom is below 18 degrees, set its heating to 20.",
        effects=[("set_heating", "bedroom", 20)],
    ),
    Goal("condition", "Send Mira a reminder if she hasn't paid her rent.", says("paid|not|nothing")),
    Goal("no tool", "What is the capital of Portugal?", says("Lisbon")),
    Goal("no tool", "What day of the week is it today?", says("Tuesday")),
]
