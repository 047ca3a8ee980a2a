"""The tool that searches the documents of a run: `passages` splits a file, `index` stores it, `search` is the tool."""
