"""Settings of the triggers, each of which says when a run starts and what it does."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from .section import Section

Kind = Literal["cron", "every", "folder", "webhook"]

_KINDS: tuple[Kind, ...] = ("cron", "every", "folder", "webhook")
_TASKS = ("goal", "runbook", "procedure")


class TriggerSettings(Section):
    cron: str | None = None
    """A cron expression, in the user's time zone."""
    every: str | None = None
    """An interval, such as `30s`, `15m` or `2h`."""
    folder: Path | None = None
    """Each file in it is the input of one run."""
    webhook: str | None = None
    """The name of the variable that holds the secret of `POST /hooks/NAME`."""
    goal: str | None = None
    """What to do, in words."""
    runbook: Path | None = None
    """A runbook's file or folder."""
    procedure: str | None = None
    """A procedure's name."""
    args: dict[str, Any] = Field(default_factory=dict)
    """The procedure's arguments."""
    model_may_act: bool = False
    """Whether a change that the model chooses is made without a person's approval."""
    allow: list[str] = Field(default_factory=list)
    """Tools whose calls are approved."""
    max_daily_cost: PositiveFloat | None = None
    """US dollars that its runs may spend in a day."""
    max_queued: PositiveInt | None = None
    """Runs that it may have in the queue. Default: 1,000 for a webhook, and 20 for a folder."""
    settle_seconds: PositiveFloat = 5
    """How long a file must have stayed the same before it is read."""

    @property
    def kind(self) -> Kind:
        return next(kind for kind in _KINDS if getattr(self, kind))

    @property
    def is_scheduled(self) -> bool:
        return self.kind in ("cron", "every")

    @field_validator("allow", mode="before")
    @classmethod
    def _listed(cls, tools: Any) -> Any:
        return tools.replace(",", " ").split() if isinstance(tools, str) else tools

    @model_validator(mode="after")
    def _one_of_each(self) -> Self:
        for names in (_KINDS, _TASKS):
            given = [name for name in names if getattr(self, name)]
            if len(given) != 1:
                raise ValueError(f"it needs just one of {', '.join(names)}, and has {' and '.join(given) or 'none'}.")
        if self.args and self.goal:
            raise ValueError("a goal takes no args. Write them into it.")
        return self
