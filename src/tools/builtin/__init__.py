"""The tools that come with the agent: a calculator, the workspace's files, the web and a shell.

`selection.builtin_tools` gives those that the settings switch on.
"""
