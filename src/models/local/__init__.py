"""The embedded chat model: llama.cpp in this process."""
