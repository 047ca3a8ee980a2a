"""Your own function as a tool. Taught once, a goal is then solved with no model at all."""

from pengenuity import Agent, AgentTool, Memory

TIDES = {"Brest": {"high": "06:12", "low": "12:31"}, "Cork": {"high": "04:55", "low": "11:20"}}


def tide_times(port: str) -> dict[str, str]:
    return TIDES[port]


with Memory() as memory:
    tides = AgentTool("tide_times", tide_times, "Today's high and low tide in a port.", read_only=True)
    agent = Agent(tools=[tides], memory=memory)
    agent.teach("When is low tide in Brest?", [("tide_times", {"port": "Brest"})], answer="12:31")

    result = agent.run("When is low tide in Cork?")
    print(f"{result.answer}, with {result.usage.model_calls} model calls")
