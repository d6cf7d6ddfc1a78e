PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test gpu lint

run: $(VENV)/.installed
	$(BIN)/confvfi serve $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(ARGS)

# Installs nothing: it uses the CUDA build of PyTorch that $(PYTHON) has, and pytest.
gpu:
	$(PYTHON) -m pytest -m cuda tests/inference/test_engines.py tests/inference/test_threads.py tests/workers
	$(PYTHON) -m confvfi bench --device cuda

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(INSTALL) --editable ".[test,lint]"
	touch $@
