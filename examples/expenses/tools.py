"""A small company's staff list and expense limits. Every public function here becomes a tool, as does an AgentTool."""

from pengenuity import AgentTool

READ_ONLY = ["find_employee", "get_limits"]

_OFFICES = {"E-11": "Porto", "E-12": "Oslo", "E-13": "Oslo"}
_LIMITS = {"Porto": {"meal": 3000, "taxi": 4000}, "Oslo": {"meal": 5500, "taxi": 9000, "hotel": 18000}}


def find_employee(number: str) -> dict[str, str] | None:
    """The employee with a number such as 'E-11', or nothing."""
    return {"number": number, "office": _OFFICES[number]} if number in _OFFICES else None


def get_limits(office: str) -> dict[str, int]:
    """The most that an office pays for one expense, in cents, by category."""
    return _LIMITS[office]


def decline_claim(claim: str, reason: str) -> str:
    """Turn a claim down."""
    return f"{claim} is declined: {reason}"


def _pay(claim: str, employee: str, euros: float) -> str:
    return f"{employee} gets {euros:.2f} euros for {claim}"


pay_claim = AgentTool(
    "pay_claim", _pay, "Add an amount to an employee's next salary.", user_permission_required=lambda euros: euros > 150
)
