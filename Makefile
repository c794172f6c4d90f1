PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed

.PHONY: compare test lint types results

compare: $(INSTALLED)
	$(BIN)/logitlab compare

# One process per core and one file at a time, so that each keeps its workers warm.
test: $(INSTALLED)
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache

# mypy needs the package's folder to have the package's name.
types: $(INSTALLED)
	mkdir -p .venv/types && ln -sfn $(CURDIR) .venv/types/logitlab
	cd .venv/types && $(BIN)/mypy --config-file logitlab/pyproject.toml -p logitlab

# make results TESTSET=path/to/testSet.txt
results: $(INSTALLED)
	$(BIN)/logitlab reproduce --data "$(TESTSET)" --out results/tutorials --force
	$(BIN)/python -c "import logitlab; logitlab.compare().plot('by step').save('results/iris.png', scale_factor=2)"

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[all,dev]"
	touch $@
