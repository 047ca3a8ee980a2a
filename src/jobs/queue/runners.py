"""The runners of one set of tools: one for each namespace and model."""

import threading
from collections.abc import Sequence

from ...agent.runner import Runner
from ...memory.memory import Memory
from ...tools.tool import Tool


class Runners:
    """With a `model`, that one drives every run. Otherwise each run has its own."""

    def __init__(self, memory: Memory, tools: Sequence[Tool], model: str | None) -> None:
        self.tools, self.model = tools, model
        self._memory = memory
        self._opened: dict[tuple[str, str | None], Runner] = {}
        self._opening = threading.Lock()

    def get(self, namespace: str, model: str | None = None) -> Runner:
        model = self.model or model
        with self._opening:
            if (namespace, model) not in self._opened:
                self._opened[namespace, model] = Runner(self._memory.in_namespace(namespace), self.tools, model)
            return self._opened[namespace, model]
