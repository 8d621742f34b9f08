PYTHON ?= python3
PYTHON313 ?= python3.13
BIN := .venv/bin

.PHONY: run test lint notebook

# Builds cat_photos and shows what it reads back. `make run PHOTOS=~/Pictures/cats` uses your own.
run: .venv/installed
	$(BIN)/my-datasets build cat_photos $(if $(PHOTOS),--from "$(PHOTOS)")
	@# TensorFlow talks as it starts, whatever its log level. That is shown only after a failure.
	@$(BIN)/python examples/read_back.py 2> .venv/run.log || { cat .venv/run.log; false; }

test: .venv/installed-dev
	sh tests/install_browser.sh
	$(BIN)/python -m pytest -q -rfEs -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Tests the package beside Colab's versions, in an environment of its own.
notebook:
	tests/notebook/check.sh $(PYTHON313)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch .venv/installed $@
