"""The memory as the retriever of a plain LangChain chain. Needs OPENAI_API_KEY, or OPENAI_BASE_URL too."""

import os

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI

from pengenuity import Memory
from pengenuity.integrations import MemoryRetriever

model = ChatOpenAI(model=os.environ.get("OPENAI_API_MODEL", "gpt-6-luna"))
prompt = ChatPromptTemplate.from_template("Answer from these notes:\n{notes}\n\n{question}")

with Memory() as memory:
    memory.remember("node-07 hosts staging", id="staging-host")
    notes = MemoryRetriever(memory=memory, k=3) | (lambda found: "\n".join(note.page_content for note in found))
    chain = {"notes": notes, "question": RunnablePassthrough()} | prompt | model | StrOutputParser()
    print(chain.invoke("Which machine hosts staging?"))
