"""An instant embedder, for tests of mechanics."""

import re
import zlib

from langchain_core.embeddings import Embeddings


class WordEmbeddings(Embeddings):
    """Counts hashed words, so texts that share words are close."""

    def __init__(self, model="words", size=64):
        self.model, self.size = model, size

    def embed_documents(self, texts):
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        vector = [0.001] * self.size
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.size] += 1
        return vector
