PYTHON ?= python3
BIN := .venv/bin
DEMO := work_dirs/demo

.PHONY: install demo quick test

install: .venv/installed

.venv/installed: setup.py pyproject.toml $(wildcard requirements/*.txt)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -e ".[dev]"
# Without its dependencies, because its opencv-python would overwrite the headless one.
	$(BIN)/python -m pip install --no-deps -r requirements/mmcv.txt
	touch $@

demo: install
	$(BIN)/python tools/train.py configs/steerer_v.py --work-dir $(DEMO) --resume
	$(BIN)/python tools/test.py configs/steerer_v.py $(DEMO)/best.pth --work-dir $(DEMO)

quick: install
	$(BIN)/ruff check .
	$(BIN)/pytest -q @tests/quick.txt

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest
