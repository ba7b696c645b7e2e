PYTHON ?= python3
BIN := .venv/bin
FLOORS ?= build/floors
TRAINERS ?= build/trainers
RUN ?= build/sets

.PHONY: demo test floors servers trainers install lint

demo: install
	$(BIN)/deixis demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist loadfile

# The tests that need no download, with every dependency at the lowest version that is allowed.
floors:
	test -x $(FLOORS)/bin/pip || $(PYTHON) -m venv $(FLOORS)
	$(FLOORS)/bin/python tests/floors.py > $(FLOORS)/constraints.txt
	$(FLOORS)/bin/pip install --constraint $(FLOORS)/constraints.txt -e '.[dev]'
	$(FLOORS)/bin/python -m pytest -m "not weights"

# Real servers on 127.0.0.1, against the local engine. It needs llama-server on PATH.
servers: install
	$(BIN)/python benchmarks/servers.py

# The trainers' own loaders read an export of RUN, in an environment of their own.
trainers: install $(RUN)
	test -x $(TRAINERS)/bin/pip || $(PYTHON) -m venv $(TRAINERS)
	$(TRAINERS)/bin/pip install --quiet ultralytics sam3 mmdet mmcv-lite mmengine ms-swift pycocotools
	rm -rf build/exports
	for format in sam3 odvg ms-swift ultralytics; do \
	    $(BIN)/deixis export $(RUN) --format $$format --out build/exports/$$format || exit; done
	$(TRAINERS)/bin/python scripts/check_trainers.py $(RUN) build/exports

build/sets: | install
	$(BIN)/deixis label src/deixis/examples --out $@ --targets one,several,none --masks

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Deixis needs Python 3.11 or newer; name one, as in: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -e '.[dev]'
	touch $@
