"""The model that needs no key: `weights` fetches and converts it, and `server` runs it on llama.cpp."""
