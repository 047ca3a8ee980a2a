"""What all groups of settings share."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ..errors import did_you_mean

Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A group of settings. The docstring under each field becomes its line in the reference."""

    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for name in values:
            if name not in cls.model_fields:
                raise ValueError(f"there is no setting {name!r}.{did_you_mean(str(name), cls.model_fields)}")
        return {name: value for name, value in values.items() if value not in (None, "")}
