"""A namespace as a file: `exporting` writes it as JSON Lines, and `importing` adds an export, a table or notes."""
