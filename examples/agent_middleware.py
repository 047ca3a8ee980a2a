"""One line gives an agent from `create_agent` a memory for each user. Needs OPENAI_API_KEY, or OPENAI_BASE_URL too."""

import os

from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

from pengenuity import Memory
from pengenuity.integrations import MemoryMiddleware

model = ChatOpenAI(model=os.environ.get("OPENAI_API_MODEL", "gpt-6-luna"))

with Memory() as memory:
    agent = create_agent(model, middleware=[MemoryMiddleware(memory, namespace="user/{user_id}")])
    for words in ("I am allergic to peanuts.", "What am I allergic to?"):  # two separate conversations
        reply = agent.invoke({"messages": [words]}, {"configurable": {"user_id": "u1"}})
        print(reply["messages"][-1].text)
