"""Cases as people give and keep them: dicts, the lines of cases.jsonl, or the rows of a table."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import JsonValue

from ...errors import InputError, did_you_mean, naming
from ...formats.inputs import checked_input
from ...formats.labelled_rows import read_labelled_rows
from ...formats.tables import FileRow, json_rows
from ...formats.text import compact, shorten
from ...settings.secrets import conceal
from ...system import clock
from ...system.decoding import read_text
from ...tools.tool import Tool
from ..runtime.dry_run import ASK_MODEL
from ..runtime.labels import as_received
from ..runtime.linking import Links
from ..runtime.trial import Trial
from ..source.program import Program
from ..source.python_text import function_name
from ..store.recording import LARGEST, Arguments, Labels, RecordedCall, Recording

GivenCases = str | PathLike[str] | Iterable[Mapping[str, Any] | Recording]

MOST_CASES = 2000
_FIELDS = ("input", "output", "effects", "calls", "now", "goal", "args", "answer")
_NUMBERED = "case-"
_RAISED = "raised"
_READS_THE_CLOCK = re.compile(r"\.(today|now)\(")


def load_cases(given: GivenCases, expect: Sequence[str] = ()) -> list[Recording]:
    """From a list, or from a file: one like cases.jsonl, or a table whose `expect` columns are labels."""
    if isinstance(given, str | PathLike):
        if not (cases := _cases(_rows_of(Path(given), expect))):
            raise InputError(f"{given} holds no cases.")
        return cases
    if isinstance(given, Mapping) or not isinstance(given, Iterable):
        raise InputError('The cases must be a file, or a list such as [{"input": ..., "output": ...}].')
    return _cases(each if isinstance(each, Recording) else _row(n, each) for n, each in enumerate(given, 1))


def read_cases(path: Path) -> list[Recording]:
    """Those of a folder's own file, which may be empty."""
    return _cases(json_rows(path, read_text(path), _FIELDS))


def merged(cases: Sequence[Recording], more: Sequence[Recording]) -> list[Recording]:
    """A case whose input is there already only brings its labels, so that a table can be given again."""
    result = list(cases)
    places = {compact(case.args): place for place, case in enumerate(cases) if case.labels}
    for case in more:
        place = places.pop(compact(case.args), None)
        if place is None or case.calls:
            result.append(case)
        elif (old := result[place].labels) and case.labels and case.confirmed:
            labels = old.model_copy(update=case.labels.model_dump(exclude_none=True))
            result[place] = result[place].model_copy(update={"labels": labels, "confirmed": True})
    return _cases(result)


def require_known_tools(cases: Iterable[Recording], tools: Mapping[str, Tool]) -> None:
    """No program could meet a label that names an unknown tool or argument, or a tool that only reads."""
    known = {function_name(name): tool for name, tool in tools.items()}
    for case in cases:
        for name, args in case.labels.effects or () if case.labels else ():
            if not (tool := known.get(function_name(name))):
                raise InputError(f"{case.place}: there is no tool {name!r}.{did_you_mean(name, known)}")
            if tool.read_only:
                raise InputError(f"{case.place}: {name} only reads, so it does not belong among `effects`.")
            is_whole = args.keys() >= set(tool.parameters.get("required", ()))
            names_too_much = not args.keys() <= tool.parameters.get("properties", {}).keys()
            if (is_whole or names_too_much) and (objection := tool.objection(args)):
                raise InputError(f"{case.place}: {objection}")


def as_line(case: Recording) -> str:
    """One line of cases.jsonl."""
    args, labels = case.args or {}, case.labels
    fields: dict[str, Any] = {"input": args["input"]} if labels and list(args) == ["input"] else {"args": args}
    if labels:
        fields |= {name: value for name, value in labels.model_dump().items() if value is not None}
    else:
        effects = [[call.tool, call.args] for call in case.side_effects]
        fields = {"goal": case.goal, **fields, "answer": case.answer, "effects": effects}
    if case.has_clock:
        fields["now"] = case.now.isoformat(timespec="seconds")
    if case.calls:
        fields["calls"] = [_as_entry(call) for call in case.calls]
    return json.dumps(conceal(fields), ensure_ascii=False) + "\n"


def in_order(tests: Iterable[Recording]) -> list[Recording]:
    """Stored tests as they stood in their file, and then those that runs gave."""
    return sorted(tests, key=lambda test: (0, test.run) if test.run.startswith(_NUMBERED) else (1, str(test.now)))


def recorded(case: Recording, trial: Trial, program: Program, links: Links) -> Recording:
    """The case with all that `program` needs to run on it again, with no tool or model. Reads that it had are kept."""
    if not case.labels:
        return trial.recording
    labels, made = case.labels, trial.dry_run.calls
    # A side effect that its label lacks must not pass for a recorded call.
    calls = [
        call for call in made if call.read_only or not call.ok or call.result is not None or labels.effects is None
    ]
    unused = [call for call in case.calls if call.tool != ASK_MODEL and (call.read_only or call.result is not None)]
    kept = list({id(call): call for call in calls}.values())
    kept += [call for call in unused if all(_as_entry(call) != _as_entry(other) for other in calls)]
    if labels.effects and not trial.failure:
        labels = labels.model_copy(update={"effects": [_spelled_plainly(*each, links) for each in labels.effects]})
    has_clock = case.has_clock or bool(_READS_THE_CLOCK.search(program.source))
    return case.model_copy(update={"calls": kept, "labels": labels, "has_clock": has_clock})


def _spelled_plainly(name: str, args: Arguments, links: Links) -> tuple[str, Arguments]:
    """Without the defaults, which a test that has no tools cannot know."""
    tool = links.tools.get(function_name(name))
    return name, as_received(tool, args) if tool else args


def _rows_of(path: Path, expect: Sequence[str]) -> Iterator[FileRow]:
    for row in read_labelled_rows(path, expect):
        names = {name.strip().casefold(): name for name in row.fields}
        if not expect and "input" in names and path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
            yield FileRow(row.place, {plain: row.fields[name] for plain, name in names.items()})
        else:
            is_labelled = any(label not in ("", None) for label in row.labels.values())
            yield FileRow(row.place, {"input": row.fields, "output": row.labels if is_labelled else None})


def _row(number: int, fields: object) -> FileRow:
    if not isinstance(fields, Mapping):
        raise InputError(f'Case {number}: a case is a dict such as {{"input": ..., "output": ...}}.')
    return FileRow(f"Case {number}", dict(fields))


def _cases(rows: Iterable[FileRow | Recording]) -> list[Recording]:
    cases, now = list[Recording](), clock.local_now()
    for number, row in enumerate(rows, 1):
        if number > MOST_CASES:
            raise InputError(f"{row.place}: a runbook has at most {MOST_CASES:,} cases. Choose some of each kind.")
        with naming(row.place):
            case = row.model_copy() if isinstance(row, Recording) else _case(row, now)
        if not case.run or case.run.startswith(_NUMBERED):
            case.run = f"{_NUMBERED}{number:04}"
        cases.append(case)
    # With no tools, only the labels tell a side effect from a read.
    changes = {name for case in cases if case.labels for name, _ in case.labels.effects or ()}
    for call in (call for case in cases for call in case.calls if call.tool in changes):
        call.read_only = False
    return cases


def _case(row: FileRow, now: datetime) -> Recording:
    if unknown := next((str(name) for name in row.fields if name not in _FIELDS), None):
        hint = did_you_mean(unknown, _FIELDS) or " It has input, output, effects and calls."
        raise InputError(f"a case has no field {unknown!r}.{hint}")
    if len(compact(row.fields)) > LARGEST:
        raise InputError(f"a case has at most {LARGEST:,} characters.")
    if row.fields.get("input") is None and not isinstance(row.fields.get("args"), dict):
        raise InputError("the case has no `input`.")
    fields: Any = conceal(checked_input(row.fields))
    effects = fields.get("effects")
    labels = Labels(output=fields.get("output"))
    if effects is not None:
        labels.effects = [(call.tool, call.args) for call in _calls(effects, "effects")]
    case = Recording(
        goal=str(fields.get("goal") or ""),
        now=_moment(fields["now"]) if fields.get("now") else now,
        has_clock=bool(fields.get("now")),
        args={"input": checked_input(fields["input"])} if fields.get("input") is not None else fields["args"],
        calls=_calls(fields.get("calls") or [], "calls"),
        answer=str(fields.get("answer") or ""),
        confirmed=labels != Labels(),
        labels=None if "answer" in fields and "goal" in fields else labels,  # the run of a goal, which was exported
        place=row.place,
    )
    for call in case.calls:
        call.read_only &= all(call.tool != name for name, _ in labels.effects or ())
    return case


def _calls(entries: JsonValue, field: str) -> list[RecordedCall]:
    form = '["tool", {arguments}]' if field == "effects" else '["tool", {arguments}, result]'
    if not isinstance(entries, list):
        raise InputError(f"`{field}` must be a list, each like {form}.")
    calls = []
    for entry in entries:
        match entry:
            case [str(tool), dict(args)]:
                calls.append(RecordedCall(tool=tool, args=args))
            case [str(tool), dict(args), result]:
                calls.append(RecordedCall(tool=tool, args=args, result=result, read_only=True))
            case [str(tool), dict(args), message, mark] if mark == _RAISED:
                calls.append(RecordedCall(tool=tool, args=args, result=message, ok=False, read_only=True))
            case _:
                raise InputError(
                    f"`{field}` must be a list, each like {form}, and holds {shorten(compact(entry), 60)}."
                )
    return calls


def _as_entry(call: RecordedCall) -> list[JsonValue]:
    """A side effect that was only noted has no result."""
    if not call.ok:
        return [call.tool, call.args, call.result, _RAISED]
    return [call.tool, call.args, call.result] if call.read_only or call.result is not None else [call.tool, call.args]


def _moment(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        raise InputError(f"`now` must be like 2030-05-31T09:00:00, and not {text!r:.40}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=clock.zone())
