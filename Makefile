# ONNX Runtime, h5py, orjson and POT have no build for Python 3.15, so `python3` may be too new.
PYTHON ?= python$(shell cat .python-version)
WORKERS ?= 2
BIN := .venv/bin
DEMO := work_dirs/demo
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder
MINOR := -c 'import sys; print(sys.version_info[:2])'

.PHONY: install demo quick test test-all

install: .venv/installed

.venv/installed: .python-version setup.py pyproject.toml $(wildcard requirements/*.txt)
	@$(PYTHON) -V || { echo "crowdtool needs Python $$(cat .python-version), and $(PYTHON) does" \
		"not run. Install it, or name it: make install PYTHON=/path/to/python" >&2; exit 1; }
	@[ ! -d .venv ] || [ "$$($(BIN)/python $(MINOR))" = "$$($(PYTHON) $(MINOR))" ] || \
		{ echo ".venv was made by another version of Python. Delete it, and try again." >&2; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install $(PIP_OPTIONS) -e ".[dev]"
# Without its dependencies, because its opencv-python would overwrite the headless one.
	$(BIN)/python -m pip install --no-deps -r requirements/mmcv.txt
	touch $@

demo: install
	$(BIN)/python tools/train.py configs/steerer_v.py --work-dir $(DEMO) --resume
	$(BIN)/python tools/test.py configs/steerer_v.py $(DEMO)/best.pth --work-dir $(DEMO)

quick: install
	$(BIN)/ruff check .
	$(PYTEST) -q @tests/quick.txt

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy & typing=$$!; $(PYTEST) -m "not slow"; tests=$$?; wait $$typing && exit $$tests

test-all: test
	$(PYTEST) -m slow
