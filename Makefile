PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# A goal of your own is solved without the example runbook before it.
ifeq ($(origin GOAL),undefined)
FIRST := runbook
endif

# Passed through the environment, unexpanded, so that quotes and dollar signs in a goal stay text.
GOAL ?= Which shelf does the item of loan L-204 go back to?
override GOAL := $(value GOAL)
export GOAL

.PHONY: run runbook test lint reference constraints

run: $(VENV)/.product $(FIRST)
	@AGENT_SEARCH=none $(BIN)/pengenuity run --model local --docs examples/quickstart/docs --tools examples/quickstart/tools.py -- "$$GOAL"

# On stderr, so that all that `make run` prints on stdout is the goal's answer.
runbook: $(VENV)/.product
	@$(BIN)/python -m scripts.show_runbook >&2

# The tests start the command hundreds of times. Where Python may not cache bytecode, each start would compile it anew.
test: $(VENV)/.development
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n auto -m "not (services or browser or local_model or data)"

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.development
	$(BIN)/python -m scripts.reference

constraints: $(VENV)/.development
	$(BIN)/python -m scripts.platforms pin

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Pengenuity needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.product: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing Pengenuity into $(VENV). This takes a few minutes, once." >&2
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.development: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".[all,dev]"
	@touch $@ $(VENV)/.product
