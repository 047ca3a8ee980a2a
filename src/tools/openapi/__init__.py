"""An HTTP API as tools: `spec` loads its OpenAPI file, `tidying` repairs that, and `operations` makes the calls."""
