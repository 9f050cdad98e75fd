PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PREFECT_PORT ?= 4200
S3_PORT ?= 8333

.PHONY: install demo test test-fast lint wheel up down

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a few minutes the first time..."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/thenwhat demo
	@echo "To have the thenwhat command in this shell: source .venv/bin/activate"

test: install
	$(BIN)/pytest

test-fast: install
	$(BIN)/pytest -m 'not slow'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	$(BIN)/python -m build --wheel

up down: install
	$(BIN)/python -m infra.stack $@ --prefect-port $(PREFECT_PORT) --s3-port $(S3_PORT)
