"""Settings of the agent and its runs."""

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from .section import Section


class AgentSettings(Section):
    name: str = "Pengenuity"
    """What the agent is called."""
    role: str = "a careful assistant"
    """What the agent is told that it is."""
    objective: str | None = None
    """The goal that `run` takes when it is given none."""
    max_steps: PositiveInt = 25
    """Steps that one run may take: the model's calls, refused ones too, and tasks that needed none."""
    max_calls: PositiveInt = 10_000
    """Tool calls that the procedures and the model's code may make in one run."""
    max_tokens: PositiveInt = 200_000
    """Tokens that one run may spend."""
    max_cost: PositiveFloat | None = None
    """US dollars that one run may spend."""
    timeout: PositiveFloat = 900
    """Seconds that one run may take, not counting the wait for an approval."""
    retries: NonNegativeInt = 2
    """Further attempts after an answer fails its check."""
    tools_shown: PositiveInt = 12
    """Tools that a prompt holds. The model can search for the others."""
    recall_tokens: NonNegativeInt = 800
    """Tokens of memories that a task's prompt holds. The local model gets a quarter of this."""
