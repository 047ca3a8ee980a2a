"""Getting a usable reply. `asking` repairs replies and works around refusals; `endpoint` paces, retries and counts."""
