"""The libraries that speak to providers: `loading` gives a LangChain chat model for a name, and `calling` calls it."""
