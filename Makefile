PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --only-binary :all: --constraint constraints.txt
PINS := PATH="$(CURDIR)/$(BIN):$$PATH" .ci/pins
# TORCH=cpu, or a CUDA release such as cu126, takes that build from PyTorch's own index.
TORCH_INDEX ?= $(if $(TORCH),https://download.pytorch.org/whl/$(TORCH))

.PHONY: run test gpu lint constraints pins

run: $(VENV)/.installed
	$(BIN)/confvfi serve $(ARGS)

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest $(ARGS)

# Installs nothing: it uses the CUDA build of PyTorch that $(PYTHON) has, and pytest.
gpu:
	$(PYTHON) -m pytest -m cuda tests/inference/test_engines.py tests/inference/test_threads.py tests/workers
	$(PYTHON) -m confvfi bench --device cuda
	$(PYTHON) -m confvfi bench --device cuda --suite pool

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# After a change to the dependencies in pyproject.toml.
constraints:
	$(PINS) update $(ARGS)

pins: $(VENV)/.installed-test
	$(PINS) check
	$(PINS) floors tests/cli/test_models.py tests/recordings/test_filling.py \
		tests/server/test_access.py tests/server/test_control.py tests/server/test_settings.py

$(VENV)/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14))' || \
		{ echo "The pins need Python 3.11 to 3.14: name one, as in make PYTHON=python3.14"; exit 1; }
	$(PYTHON) -m venv $(VENV)
	@echo "Installing into $(VENV); the first time takes a few minutes."
	$(if $(TORCH_INDEX),$(INSTALL) --no-deps --index-url $(TORCH_INDEX) torch)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(INSTALL) --editable ".[test,lint,livekit,lpips]"
	touch $@
