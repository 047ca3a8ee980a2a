"""Pengenuity's memory inside other LangChain and LangGraph programs."""
