"""A tool library's loans as tools, and a scripted model that can also write programs and give go-aheads."""

import json

from pengenuity import AgentTool

from .chat_server import call

REMIND = '''
def remind(loan_id: str):
    """Remind the member of a loan if it is overdue, and charge a fee if it is over a month late.

    Examples:
        Chase loan [L-1](loan_id) if it is late
    """
    loan = get_loan(loan_id=loan_id)
    if loan["days_late"] > 30:
        charge(member=loan["member"], amount=5)
    if loan["days_late"] == 0:
        return f"{loan_id} is not late."
    send_note(member=loan["member"], text=f"Please return {loan_id}")
    return f"Reminded {loan['member']}."
'''
HOLDER = '''
def holder(loan_id: str):
    """The member who holds a loan.

    Examples:
        Who holds loan [L-1](loan_id)?
    """
    return get_loan(loan_id=loan_id)["member"]
'''


class Lending:
    def __init__(self):
        late = {1: 3, 2: 9, 3: 0, 4: 45, 5: 60, 6: 90, 7: 99, 8: 2}
        self.loans = {f"L-{n}": {"member": f"M-{n}01", "days_late": days} for n, days in late.items()}
        self.effects = []

    def get_loan(self, loan_id: str) -> dict:
        """A loan: member, days_late."""
        return self.loans[loan_id]

    def send_note(self, member: str, text: str) -> str:
        """Write to a member."""
        self.effects.append(("send_note", member))
        return "sent"

    def charge(self, member: str, amount: int) -> str:
        """Charge a fee."""
        self.effects.append(("charge", member))
        return "charged"

    @property
    def tools(self):
        return [AgentTool("get_loan", self.get_loan, "", read_only=True), self.send_note, self.charge]


def written(source, **arguments):
    """An author's reply. `arguments` are by goal: g1, g2."""
    return f"```python\n{source}```\n```json\n{json.dumps({name[1:]: args for name, args in arguments.items()})}\n```"


def chases(number):
    member = f"M-{number}01"
    note = call("send_note", member=member, text=f"Please return L-{number}")
    return [call("get_loan", loan_id=f"L-{number}"), note, f"I have reminded {member}."]


class Brain:
    """Takes `moves` in the loop, and `drafts` as an author. Each kind of request is kept apart."""

    def __init__(self):
        self.moves, self.drafts, self.verdict = [], [], {"go": True, "rules_apply": False}
        self.acting, self.writing, self.vetting = [], [], []

    def __call__(self, request):
        if request.wants("go"):
            self.vetting.append(request)
            return self.verdict
        if request.wants("choice"):
            return {"choice": request.schema["properties"]["choice"]["enum"][-1]}
        if request.schema:
            return {name: [] for name in request.schema.get("required", ())}
        if "recorded runs" in request["messages"][0]["content"]:
            self.writing.append(request)
            return self.drafts.pop(0) if self.drafts else "NONE"
        self.acting.append(request)
        return self.moves.pop(0) if self.moves else "I have left it alone."
