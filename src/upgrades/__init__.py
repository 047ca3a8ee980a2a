"""All that reads what an older release stored. It is loaded by name, and only when an old store or export is met.

`formats.py` adds the missing tables and columns, and then calls these in each module of this folder that has them:

- `to_format_N(op)` converts a store's rows, and renames or drops what it must, in the one transaction of the upgrade.
- `export_to_format_N(lines)` converts the lines of an export in place, before they are imported.
"""
