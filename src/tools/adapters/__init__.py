"""Python functions and LangChain's tools as a `Tool`, and a `Tool` as one of LangChain's.

`conversion` takes whatever a user passes as a tool, and `python_files` finds the tools in a file or a package.
"""
