# Each target makes the environment that it needs. Only Python 3.11 or later is assumed.
PYTHON ?= python3
VENV ?= .venv
# One process for each core, so the numerical libraries need no threads of their own.
PYTEST = OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(VENV)/bin/python -m pytest -n auto --dist worksteal

.PHONY: demo test test-all lint

demo: $(VENV)/installed
	mkdir -p results/demo
	cd results/demo && "$(abspath $(VENV))/bin/python" ../../examples/write_cases.py
	cd results/demo && "$(abspath $(VENV))/bin/metacbr" maintain cases.csv -o kept.csv --report report.html --force
	@echo "The files are in results/demo."

test: $(VENV)/installed-for-tests
	$(PYTEST) -m "not slow"

test-all: $(VENV)/installed-for-tests
	$(PYTEST)

lint: $(VENV)/installed-for-tests
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(VENV)/bin/python -m pip install --quiet --editable '.[test]'
	touch $@
