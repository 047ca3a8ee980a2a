"""The loop. The journal alone says which stage is next, so a run resumes by the same path that it began on.

goal -> match -> replay -> (approve) -> act -> replay ... ---------------------------------> conclude
          '-> plan -> recall -> decide -> (approve) -> act -> decide ... -> learn -> replan -> answer -^
"""

from collections.abc import Callable
from functools import cache
from typing import Any, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from .session import Session
from .stages import acting, answering, concluding, deciding, planning, recalling, replaying

STAGES: dict[str, Callable[[Session], None]] = {
    "match": replaying.match,
    "replay": replaying.replay,
    "plan": planning.plan,
    "recall": recalling.recall,
    "decide": deciding.decide,
    "approve": acting.approve,
    "act": acting.act,
    "learn": acting.learn,
    "replan": planning.replan,
    "answer": answering.answer,
    "conclude": concluding.conclude,
}


def next_stage(session: Session) -> str:
    run = session.run
    if run.status != "running":
        return END
    if run.open_step:
        return "approve" if run.open_step.awaits_approval else "act"
    if run.unlearned_task is not None:
        return "learn"
    if run.answered:
        return "conclude"
    if run.replaying:
        return "replay"
    if not run.tasks:
        return "plan" if session.has_matched or run.first_replay else "match"
    if run.needs_replanning:
        return "replan"
    if run.task:
        return "decide" if run.task.id in run.recalled else "recall"
    return "answer"


class State(TypedDict):
    stage: str


def run_loop(session: Session, config: RunnableConfig) -> None:
    # Budgets end a run, so LangGraph's own limit on steps is set out of the way.
    _graph().invoke({"stage": next_stage(session)}, {**config, "recursion_limit": 10**9}, context=session)


@cache
def _graph() -> Any:
    graph = StateGraph(State, context_schema=Session)
    for name, stage in STAGES.items():
        graph.add_node(name, _node(stage), destinations=(*STAGES, END))
    graph.add_conditional_edges(START, lambda state: state["stage"], [*STAGES, END])
    return graph.compile(checkpointer=False, name="pengenuity")  # the journal is the checkpoint


def _node(stage: Callable[[Session], None]) -> Any:
    def node(state: State, config: RunnableConfig, runtime: Runtime[Session]) -> Command[Any]:
        runtime.context.config = config
        stage(runtime.context)
        return Command(goto=next_stage(runtime.context))

    return node
