"""The memory as the store of a LangGraph graph."""

from typing import TypedDict

from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from pengenuity import Memory
from pengenuity.integrations import MemoryStore


class State(TypedDict):
    topic: str
    note: str


def look_up(state: State, runtime: Runtime) -> dict[str, str]:
    [best] = runtime.store.search(("notes",), query=state["topic"], limit=1)
    return {"note": best.value["text"]}


with Memory() as memory:
    store = MemoryStore(memory)
    store.put(("notes", "garden"), "roses", {"text": "Prune the roses in February"})
    store.put(("notes", "car"), "tyres", {"text": "Change to winter tyres in November"})

    graph = StateGraph(State).add_node(look_up).add_edge(START, "look_up").compile(store=store)
    print(graph.invoke({"topic": "flowers"})["note"])
