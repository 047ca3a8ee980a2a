"""Whether a program acts on an id or an amount on a model's word alone, which an input could have put there."""

import re
from collections.abc import Iterator

from pydantic import JsonValue

from ..runtime.answers import leaves
from ..runtime.dry_run import ASK_MODEL, run_dry
from ..runtime.linking import Links
from ..runtime.trial import Trial
from ..source.program import Program

_ID_OR_AMOUNT = re.compile(r"(^|_)(ids?|amount|total|price)$|[a-z](Ids?|Amount)$")
_CODE_OR_MONEY = re.compile(r"#?[A-Za-z][A-Za-z_-]*\d[\d-]*|\d+\.\d\d?")  # whatever its parameter is called


def unchecked_argument(program: Program, trial: Trial, links: Links) -> str | None:
    """Each one that the records hold is falsified in the model's replies, and must then reach no side effect."""
    case, run = trial.recording, trial.dry_run
    replies = {leaf for call in run.calls if call.tool == ASK_MODEL for leaf in leaves(call.result)}
    records = {leaf for call in run.calls if call.read_only and call.tool != ASK_MODEL for leaf in leaves(call.result)}
    asked = [call.args for call in run.calls if call.tool == ASK_MODEL]
    offered = set(leaves([args.get(name) for args in asked for name in ("choices", "schema")]))  # the host checks those
    for tool, name, value in _arguments(trial):
        if value in replies and value in records and value not in offered:
            calls = [
                call.model_copy(update={"result": _falsified(call.result, value)}) if call.tool == ASK_MODEL else call
                for call in case.calls
            ]
            false = {leaf for call in calls if call.tool == ASK_MODEL for leaf in leaves(call.result)} - replies
            effects = run_dry(program, case.model_copy(update={"calls": calls}), links).effects
            if any(call.tool == tool and false.intersection(leaves(call.args.get(name))) for call in effects):
                return f"{name} of {tool}"
    return None


def _arguments(trial: Trial) -> Iterator[tuple[str, str, str]]:
    for call in trial.dry_run.effects:
        for name, value in call.args.items():
            for leaf in leaves(value):
                if _ID_OR_AMOUNT.search(name) or _CODE_OR_MONEY.fullmatch(leaf):
                    yield call.tool, name, leaf


def _falsified(value: JsonValue, leaf: str) -> JsonValue:
    if isinstance(value, dict):
        return {name: _falsified(item, leaf) for name, item in value.items()}
    if isinstance(value, list):
        return [_falsified(item, leaf) for item in value]
    if value is None or isinstance(value, bool) or str(value) != leaf:
        return value
    return f"{value}987" if isinstance(value, str) else value * 1000 + 987
