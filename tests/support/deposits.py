"""A desk that gives deposits back, its runbook, and scripted models for each role."""

import json
import re
from pathlib import Path

from pengenuity import AgentTool

RUNBOOK = "Give back the deposit of the loan in the request, if it is 100 or less.\nReturn the decision."
SOURCE = '''LIMIT = 100


def deposits(input):
    """Give back small deposits."""
    loan = get_loan(loan_id=input["loan"])
    if loan["deposit"] > LIMIT:
        return {"decision": "keep"}
    repay(loan_id=loan["id"], amount=loan["deposit"])
    return {"decision": "repay"}
'''
READER = '''def deposits(input):
    """Give back the deposit that a message asks for."""
    schema = {"type": "object", "properties": {"loan": {"type": "string"}}, "required": ["loan"]}
    wish = ask_model("Which loan?", data=input, schema=schema)
    loan = get_loan(loan_id=wish["loan"])
    repay(loan_id=loan["id"], amount=loan["deposit"])
    return "Done."
'''


def case(deposit, *, effects=True):
    """A loan's deposit is the number in its id."""
    loan, is_small = f"L{deposit}", deposit <= 100
    labels = {"output": {"decision": "repay" if is_small else "keep"}}
    if effects:
        labels["effects"] = [["repay", {"loan_id": loan, "amount": deposit}]] if is_small else []
    return {"input": {"loan": loan}, **labels}


def reply(source=None, **data):
    return (f"```python\n{source}```\n" if source else "") + f"```json\n{json.dumps(data)}\n```"


def write_skill(folder, source=None, cases=(), runbook=RUNBOOK):
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\n# ours\ndescription: Deposits.\n---\n\n{runbook}\n")
    if source:
        (folder / "procedure.py").write_text(source)
    (folder / "cases.jsonl").write_text("".join(json.dumps(each) + "\n" for each in cases))
    return folder


class Desk:
    def __init__(self):
        self.reads, self.repaid = [], []
        self.tools = [
            AgentTool("get_loan", self.get_loan, "A loan.", read_only=True),
            AgentTool("repay", self.repay, "Give a deposit back."),
        ]

    def get_loan(self, loan_id: str) -> dict:
        self.reads.append(loan_id)
        if not loan_id[1:].isdigit():
            raise LookupError("no such loan")
        deposit = int(loan_id[1:])
        return {"id": loan_id, "deposit": deposit, "waived": None if deposit % 7 else "2030-01-02"}

    def repay(self, loan_id: str, amount: int, by: str = "card") -> str:
        self.repaid.append(loan_id)
        return "repaid"


class Models:
    """Gives `drafts` as an author and `moves` in the loop. As a reader, it names the last loan in the request."""

    def __init__(self):
        self.drafts, self.moves, self.verdict = [], [], {"go": True}
        self.writing, self.reading, self.reviewing, self.acting = [], [], [], []

    def __call__(self, request):
        if request.wants("go"):
            self.reviewing.append(request)
            return self.verdict
        if request.wants("loan"):
            self.reading.append(request)
            return {"loan": re.findall(r"L\d+", request.text)[-1]}
        if "<runbook>" in request.text and not request.tools:
            self.writing.append(request)
            return self.drafts.pop(0) if self.drafts else reply(notes=["It takes a person."])
        self.acting.append(request)
        return self.moves.pop(0) if self.moves else "I have left it alone."
