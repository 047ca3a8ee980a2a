"""Chat models and embedders.

Others use `gateway.Gateway`, with the types of `request`, `usage` and `errors`. `spec` says which model a name means.
A request is worded by `questions/`, seen through by `sending/`, and made by a LangChain class from `clients/`, as its
model's entry in `profiles/` says. `money/` prices and records it. No provider's package is imported before the first
request.
"""
