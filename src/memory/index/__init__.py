"""The indexes that propose candidates to a recall. Each can be rebuilt from SQL, and none is believed unchecked.

`keywords` finds records by their terms, and `vectors` by their meaning, in whichever `vector_index` is set up: Chroma,
pgvector or Upstash.
"""
