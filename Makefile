PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
TEXTS := $(wildcard corpora/*.txt)

.PHONY: demo test lint docs

demo: $(VENV)/.report
	$(BIN)/subword train $(TEXTS) --vocab-size 8000 -o out/tokenizer
	$(BIN)/subword compare $(TEXTS) --vocab-size 5000 --vocab-size 8000 --html out/comparison.html
	$(BIN)/subword mlm out/tokenizer $(TEXTS) --pack --whole-word --show 2 -o out/mlm

test: $(VENV)/.test
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.lint $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.docs
	$(BIN)/mkdocs build

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp for each extra of pyproject.toml that has been installed.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
