PYTHON ?= python3
BIN := .venv/bin
OUT ?= gpu-results

.PHONY: demo test lint gpu

demo: .venv/.installed
	$(BIN)/python examples/demo.py

# One thread for each worker: threads that wait for a busy core are many times slower.
test: .venv/.installed-test
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal $(ARGS)

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

gpu: .venv/.installed-test
	$(BIN)/python -m benchmarks.gpu $(OUT)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable .
	@touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable '.[$*]'
	@touch $@ .venv/.installed
