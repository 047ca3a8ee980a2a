"""A tool's `user_permission_required`, where that is a function of a call's arguments."""

import inspect
import logging
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from ..formats.json_schemas import Schema
from .failures import describe

logger = logging.getLogger(__name__)

# Any other name may be a misspelt argument's, and a dict in its place could let every call through.
_NAME_OF_ALL = re.compile(r"args|arguments|kwargs|params|call|\w")


def asks(rule: Callable[..., object], tool: str, parameters: Schema, args: dict[str, Any]) -> bool:
    """The rule takes the arguments that it names, or all in one dict, `args`. If it fails, the call asks."""
    declared = parameters["properties"]
    given = deepcopy({name: each["default"] for name, each in declared.items() if "default" in each} | args)
    try:
        wanted = inspect.signature(rule).parameters
        if any(each.kind is each.VAR_KEYWORD for each in wanted.values()):
            return bool(rule(**given))
        if len(wanted) == 1 and wanted.keys().isdisjoint(declared) and _NAME_OF_ALL.fullmatch(next(iter(wanted))):
            return bool(rule(given))
        return bool(rule(**{name: given[name] for name in wanted.keys() & given.keys()}))
    except Exception as error:  # noqa: BLE001  (the user's own code)
        logger.warning("The call of %s asks first, since user_permission_required raised %s", tool, describe(error))
        return True
