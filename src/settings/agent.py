"""Settings of the agent and its runs."""

from pydantic import PositiveFloat, PositiveInt

from .section import Section


class AgentSettings(Section):
    name: str = "Pengenuity"
    """What the agent is called."""
    role: str = "a careful assistant"
    """What the agent is told that it is."""
    objective: str | None = None
    """The goal that `run` takes when it is given none."""
    max_steps: PositiveInt = 25
    """Steps that one run may take."""
    max_tokens: PositiveInt = 100_000
    """Tokens that one run may spend."""
    timeout: PositiveFloat = 900
    """Seconds that one run may take."""
