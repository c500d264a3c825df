PYTHON ?= python3
TORCH = 2.13.0
BIN = .venv/bin
PIP = $(BIN)/python -m pip install --quiet

.PHONY: demo test lint

# The example is ours, so it may run where there is no sandbox.
demo: .venv/installed
	$(BIN)/grade fixtures/mistakes/columns_normalized.ipynb --trust

test: .venv/installed
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict

# On Linux, plain torch brings gigabytes of CUDA. A mirror may have the CPU build; else PyTorch has.
.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
ifeq ($(shell uname),Linux)
	$(PIP) torch==$(TORCH)+cpu 2>/dev/null || $(PIP) torch==$(TORCH) --index-url https://download.pytorch.org/whl/cpu
endif
	$(PIP) torch==$(TORCH) --editable '.[dev]'
	touch $@
