"""Getting a usable reply: `asking` repairs and works around refusals, `endpoint` retries, `metering` counts."""
