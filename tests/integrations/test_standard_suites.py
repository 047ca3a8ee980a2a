"""LangChain's own suites."""

import pytest
from langchain_tests.integration_tests import RetrieversIntegrationTests, VectorStoreIntegrationTests

from pengenuity import Memory
from pengenuity.integrations import MemoryRetriever, MemoryVectorStore


class TestVectorStore(VectorStoreIntegrationTests):
    @pytest.fixture(params=["semantic", "episodic", "procedural"])
    def vectorstore(self, request):
        with Memory(embeddings=self.get_embeddings()) as memory:
            yield MemoryVectorStore(memory, request.param)


class TestRetriever(RetrieversIntegrationTests):
    @pytest.fixture(autouse=True)
    def filled(self, memory):
        memory.remember_many([{"text": f"pump {n}"} for n in range(5)])
        self.memory = memory

    @property
    def retriever_constructor(self):
        return MemoryRetriever

    @property
    def retriever_constructor_params(self):
        return {"memory": self.memory}

    @property
    def retriever_query_example(self):
        return "pump"
