"""Long-term memory: what is stored, how it is recalled, and how it changes, fades and goes. It needs no chat model.

`memory.Memory` is the public interface, and each of its methods leads to the module that does the work. `records` is
the shape of a memory, `writing` and `editing` change one, and `facts`, `provenance` and `graph` say how memories bear
on each other. `profile` and `recollections` are what a model is shown. Packages above that have tables of their own
take part in export, purge and cleanup through `lifecycle`.
"""
