"""Private. The toolbox and the built-in tools."""
