PYTHON ?= python3
PYTHON313 ?= python3.13
BIN := .venv/bin

.PHONY: run test lint notebook

# Builds cat_photos and shows what it reads back. `make run PHOTOS=~/Pictures/cats` uses your own.
run: .venv/installed
	$(BIN)/my-datasets build cat_photos $(if $(PHOTOS),--from "$(PHOTOS)")
	TF_CPP_MIN_LOG_LEVEL=2 $(BIN)/python examples/read_back.py

test: .venv/installed
	sh tests/install_browser.sh
	$(BIN)/python -m pytest -q -rfEs -n auto --maxprocesses 4 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Tests the package beside Colab's versions, in an environment of its own.
notebook:
	tests/notebook/check.sh $(PYTHON313)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
