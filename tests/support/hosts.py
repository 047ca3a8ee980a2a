"""A program's host for tests, which notes what it is asked."""

from pengenuity import InputError

ASKED = "it asked"


class Noting:
    """Answers calls with `answer(request)`. A question ends the program, unless it `replies`."""

    def __init__(self, answer, *, replies=False, most=1000):
        self.answer, self.replies, self.most, self.requests = answer, replies, most, []

    def call(self, request):
        if len(self.requests) == self.most:
            raise InputError("too many calls")
        self.requests.append(request)
        return self.answer(request)

    def ask_model(self, question):
        if not self.replies:
            raise InputError(ASKED)
        return self.call(question)

    ask_user = ask_model
