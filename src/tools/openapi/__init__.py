"""Private. The operations of an OpenAPI spec as tools."""
