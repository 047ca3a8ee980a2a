"""Tools over invented records, which note their calls."""

from pengenuity import AgentTool

PATIENTS = {"Ada Byron": "P-1", "Omar Khan": "P-2", "Li Wei": "P-3", "Eva Novak": "P-4"}


class Clinic:
    def __init__(self):
        self.calls = []
        self.sent = []
        self.wards = {"P-1": "Maple", "P-2": "Cedar", "P-3": "Birch", "P-4": "Aspen"}

    def find_patient(self, name: str):
        """A patient's id and contact details."""
        self.calls.append("find_patient")
        id = PATIENTS[name]
        return {"patient_id": id, "contact": {"phone": f"555-010{id[-1]}", "email": f"{id.lower()}@example.com"}}

    def get_ward(self, patient_id: str):
        """The ward that a patient is in now."""
        self.calls.append("get_ward")
        return self.wards[patient_id]

    def list_visits(self, patient_id: str, day: str = ""):
        """A patient's visits."""
        self.calls.append("list_visits")
        n = int(patient_id[-1])
        fees = [70 + n, 20 + n, 50 + n] if n % 2 else [20 + n, 90 + n, 50 + n]
        kinds = ["dental", "optical", "cardiac"] if n % 2 else ["cardiac", "dental", "optical"]
        return [
            {"kind": kind, "fee": fee, "room": f"R{n}{i}{day[-2:]}"}
            for i, (kind, fee) in enumerate(zip(kinds, fees, strict=True))
        ]

    def send_text(self, phone: str, message: str):
        """Send a text message."""
        self.sent.append((phone, message))
        return "queued"

    @property
    def tools(self):
        reading = [self.find_patient, self.get_ward, self.list_visits]
        return [*(AgentTool(tool.__name__, tool, "", read_only=True) for tool in reading), self.send_text]
