"""How programs come to be written: by a capable model (`author.py`), or with none by the tracer.

`learning.py` and `attempts.py` say when, `teaching.py` takes a person's demonstrations, and `keeping.py` stores the
result with the grants that it has earned.
"""
