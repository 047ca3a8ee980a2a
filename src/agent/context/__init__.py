"""What the model is shown.

`briefing` gathers its instructions, memories and first tools. `transcript` turns a run's events into messages, and
`conversation` fits those into the context. `loop_tools` are the tools that the loop itself offers.
"""
