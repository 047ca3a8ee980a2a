"""The sandbox gives Python's result, with Python's calls in Python's order, or stops and says why."""

import json
import random
import warnings
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from pengenuity import InputError
from pengenuity.procedures.runtime.host import CallFailedError, Finished
from pengenuity.procedures.runtime.sandbox import check_syntax, run_program
from pengenuity.procedures.source.program import read_snippet, read_source
from pengenuity.procedures.starting import Pinned
from pengenuity.system import clock
from tests.support.hosts import Noting

NOW = datetime(2026, 10, 23, 12, tzinfo=ZoneInfo("Europe/Berlin"))
FAILED = "it failed"
HEAD = "import re\nfrom collections import Counter\nfrom datetime import date, datetime, timedelta\n"

# Each key is a kind of expression, and is replaced by one of its forms. The first ones need nothing further.
GRAMMAR = {
    "NUMBER": """2;0;x;tool(n=x);tool(n=NUMBER);NUMBER + NUMBER;NUMBER % 3;next(LAZY);next(LAZY, -1);sum(ITEMS)
        max(ITEMS, default=0);min(ITEMS, key=lambda x: NUMBER);max(NUMBER, NUMBER);int(TRUTH);len(set(ITEMS))
        (NUMBER if TRUTH else NUMBER);len(TEXT);Counter(ITEMS)[1];max({1: 5, 2: 7}, key={1: 9, 2: 3}.get)""",
    "TRUTH": """x;x > 1;tool(n=x) > 2;any(ITEMS);all(ITEMS);any(TRUTH for x in ITEMS);all(TRUTH for x in ITEMS)
        (TRUTH and TRUTH);(not TRUTH);bool(re.search(PATTERN, TEXT));bool(re.fullmatch(PATTERN, TEXT, FLAGS))""",
    "ITEMS": """[1, 2, 3];[];range(4);[3, 0, 7, 3];LAZY;LAZY;[NUMBER for x in ITEMS];sorted(ITEMS, key=lambda x: NUMBER)
        sorted(ITEMS, key=lambda x: x % 2, reverse=True);[*ITEMS, 5];list(ITEMS)[:2]""",
    "LAZY": """iter([4, 5]);reversed([1, 2]);shared;(NUMBER for x in ITEMS);(NUMBER for x in ITEMS if TRUTH)
        (x + y for y in ITEMS if y != 2 for x in ITEMS if TRUTH);map(lambda x: NUMBER, ITEMS);filter(None, ITEMS)
        filter(lambda x: TRUTH, ITEMS);(a * x for a, x in zip(ITEMS, ITEMS));(a + x for a, x in enumerate(ITEMS, 1))
        (w for x in ITEMS if (w := tool(n=x)) > 1);(m.end() for m in re.finditer(PATTERN, TEXT))""",
    "TEXT": r"""'due: 260\n';'25 kilos, 3 Kilos';'e\u0301² ٣_x';'';'a\nb';re.sub(PATTERN, REPLACEMENT, TEXT)
        re.compile(PATTERN, FLAGS).sub(REPLACEMENT, TEXT, 1);str(re.findall(PATTERN, TEXT, FLAGS))
        str(re.split(PATTERN, TEXT));str(re.subn(PATTERN, REPLACEMENT, TEXT));'-'.join(str(NUMBER) for x in ITEMS)
        str((m := re.match(PATTERN, TEXT)) and [m.span(), m.groups(), m.groupdict(), m.lastgroup, m[0]])
        ' '.join(map(str.upper, TEXT.split()));str(DAY);DAY.strftime('%a %-d %b %V')""",
    "PATTERN": r"""r'(\d+)$';r'(\d+) kilos';r'(?P<word>\w+)';r'(x)*';r'^(.)';r'\b()';r'(\d) \s* (k)?';r'([[a])';'('""",
    "REPLACEMENT": r"""r'\1kg';r'\n';'$1';r'\g<0>!';r'\9';lambda m: str(tool(n=m.start()))""",
    "FLAGS": "0;re.I;re.A;re.X;re.M | re.S",
    "DAY": """date.fromisoformat('20260102');datetime.strptime('1/2/26', '%m/%d/%Y');date.fromisoformat('2026-1-2')
        datetime.strptime('1/2/26', '%m/%d/%y');datetime.fromisoformat('2026-01-02T03:04+01:00')
        (DAY + timedelta(hours=NUMBER * 7.5));(DAY - timedelta(1, minutes=NUMBER, weeks=2, milliseconds=5))""",
    "STATEMENT": """out.append(NUMBER);out.append(TEXT);out.append(list(ITEMS));out.append(bool(TRUTH));shared = LAZY
        for x in ITEMS:\\n    out.append(NUMBER)\\n    if TRUTH:\\n        break
        try:\\n    out.append([NUMBER, TEXT])\\nexcept (ValueError, StopIteration, RuntimeError, re.error):\\n    pass
        row = list(ITEMS)\\nrow.sort(key=lambda x: NUMBER)\\nout.append(row)
        row = []\\nrow.extend(x % 2 for x in [1, 3, 2] if x % 2 not in row)\\nout.append(row)
        row = [1]\\nfor a, x in enumerate(row):\\n    row += [x] * (a < 2)\\nout.append(row)
        a, x = (tool(n=x) for x in [1, 2]);out.extend(ITEMS)""",
}


def generated(kind, chance, depth):
    forms = [form.strip() for line in GRAMMAR[kind].splitlines() for form in line.split(";")]
    forms = forms if depth else [form for form in forms if not any(other in form for other in GRAMMAR)]
    text = chance.choice(forms).replace("\\n", "\n") if kind == "STATEMENT" else chance.choice(forms)
    for other in GRAMMAR:
        while other in text:
            text = text.replace(other, generated(other, chance, depth - 1), 1)
    return text


def tool(n):
    if n == 7:
        raise RuntimeError("not seven")
    return n + 1


def in_python(source):
    calls = []
    names = {"tool": lambda n: (calls.append(n), tool(n))[1]}
    try:
        with warnings.catch_warnings(action="ignore"):
            exec(source, names)
            return json.loads(json.dumps(names["act"]())), calls
    except Exception:  # noqa: BLE001
        return FAILED, calls


def in_sandbox(source):
    def answer(request):
        try:
            return tool(**request.args)
        except RuntimeError as error:
            raise CallFailedError(str(error)) from None

    host = Noting(answer)
    ending = run_program(read_source(source), {}, NOW, host)
    return ending.value if isinstance(ending, Finished) else FAILED, [request.args["n"] for request in host.requests]


def ending_of(source, seconds=10):
    return run_program(read_snippet(source), {}, NOW, Noting(lambda request: 1), seconds=seconds)


@pytest.mark.parametrize("seed", range(6))
def test_generated_programs_do_the_same_in_python_and_in_the_sandbox(seed):
    chance, finished = random.Random(seed), 0
    for _ in range(60):
        body = "\n".join(generated("STATEMENT", chance, 3) for _ in range(3))
        lines = ["out, x, shared = [], 1, iter([1, 2, 3])", *body.splitlines(), "return out"]
        source = HEAD + "def act():\n" + "".join(f"    {line}\n" for line in lines)
        try:
            check_syntax(read_source(source))
        except InputError as refusal:
            assert ":=" in str(refusal) or "assignment expression" in str(refusal), source
            continue
        expected = in_python(source)
        assert in_sandbox(source) == expected, source
        finished += expected[0] != FAILED
    assert finished > 20


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("return hasattr(x, 'get')", "line 2: hasattr"),
        ("import zoneinfo", "line 2: .*zoneinfo"),
        ("from re import *", "line 2"),
        ("return eval('1')", "line 2: eval"),
        ("return any((m := n) for n in x) and m", "line 2: m is set by :="),
        ("class Empty:\n        def __len__(self): return 0", "line 3: .*__len__"),
        ("yield 1", "line 2: .*yield"),
    ],
)
def test_source_that_would_differ_is_refused(line, cause):
    with pytest.raises(InputError, match=cause):
        check_syntax(read_source(f"def act(x: str):\n    {line}"))


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("date.today().isocalendar()", "isocalendar"),
        ("'a'.translate({})", "translate"),
        ("callable(1)", "callable"),
        ("timedelta(1) * 1.5", "timedelta"),
        ("re.match('a', 'a').expand('b')", "expand"),
        ("list(itertools.starmap(lambda n: tool(n=n), [[1]]))", "cannot suspend"),
    ],
)
def test_no_except_hides_what_only_the_sandbox_lacks(expression, cause):
    ending = ending_of(f"import re, itertools\ntry:\n    {expression}\nexcept Exception:\n    pass\ntool(n=2)")
    assert cause in ending.reason
    assert ending_of("try:\n    None.get(1)\nexcept AttributeError:\n    print('caught')").printed == "caught\n"


def test_a_pattern_that_never_ends_is_stopped():
    assert "ran out of time" in ending_of("import re\nre.match('(a+)+$', 'a' * 60 + 'b')", seconds=0.3).reason
    assert ending_of("import re\nre.findall('a+', 'baab')").value == ["aa"]


def test_an_error_names_its_line_in_the_source():
    source = "# Rows\n\nrows = [{}]\nsum(\n    row['id']\n    for row in rows\n)"
    assert ending_of(source).reason.startswith("line 5: KeyError")


def test_a_program_may_rebind_the_names_of_builtins():
    assert ending_of("next, len, list = 1, 2, 3\nmax(n for n, _ in zip([next, len], 'ab'))").value == 2


def test_a_call_keeps_its_site_whatever_is_rewritten_around_it():
    host = Noting(lambda request: 1)
    run_program(read_snippet("len('é')\nany(tool(n=n) for n in sorted([1]))\nf'{str(1)} {tool(n=2)}'"), {}, NOW, host)
    assert [request.site for request in host.requests] == ["tool#2", "tool#5"]


def test_local_times_follow_the_zones_rules_after_a_resume_too(monkeypatch):
    monkeypatch.setattr(clock, "_zone", NOW.tzinfo)
    source = "def act():\n    return [datetime(2026, 10, day, 9).astimezone().isoformat() for day in (24, 27)]"
    stored = Pinned.model_validate_json(Pinned(source=source, args={}, now=NOW).model_dump_json())
    with stored.execute(10) as execution:
        assert execution.run(Noting(None)).value == ["2026-10-24T09:00:00+02:00", "2026-10-27T09:00:00+01:00"]


@pytest.mark.parametrize("source", ["tool(n=(n for n in [1]))", "[reversed([1])]", "import re\nre.match('a', 'a')"])
def test_what_is_no_data_does_not_leave_as_if_it_were(source):
    assert "cannot leave the program" in ending_of(source).reason
