PYTHON ?= python3
BIN := .venv/bin
DEMO := work_dirs/demo

.PHONY: install demo test

install: .venv/installed

.venv/installed: setup.py pyproject.toml $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@

demo: install
	$(BIN)/python tools/train.py configs/steerer_v.py --work-dir $(DEMO) --resume
	$(BIN)/python tools/test.py configs/steerer_v.py $(DEMO)/best.pth --work-dir $(DEMO)

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
