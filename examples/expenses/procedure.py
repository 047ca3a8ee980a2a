# ruff: noqa: F821  (the sandbox provides the tools)

DAYS_TO_CLAIM = 60
EUROS_WITHOUT_RECEIPT = 25


def assess(claim, employee):
    """The reason to decline it, and what to pay if there is none."""
    if employee is None:
        return "unknown_employee", 0
    if (date.fromisoformat(claim["handed_in"]) - date.fromisoformat(claim["spent_on"])).days > DAYS_TO_CLAIM:
        return "late", 0
    euros, receipt = float(claim["euros"]), claim["receipt"].lower()
    if euros <= 0 or receipt not in ("yes", "no", ""):
        hand_over("the amount or the receipt makes no sense")
    if euros > EUROS_WITHOUT_RECEIPT and receipt != "yes":
        return "no_receipt", 0
    cents = get_limits(office=employee["office"]).get(claim["category"].lower())
    if cents is None:
        return "not_covered", 0
    return "", min(euros, cents / 100)


def expenses(input):
    """Pay an expense claim up to its limit, or decline it."""
    employee = find_employee(number=input["employee"].upper())
    reason, euros = assess(input, employee)
    if reason:
        decline_claim(claim=input["claim"], reason=reason)
    else:
        pay_claim(claim=input["claim"], employee=employee["number"], euros=euros)
    return {"decision": "decline" if reason else "pay", "paid": euros, "reason": reason}


# Built from the runbook whose digest is 5b38c9ea.
