PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed
PEERS := .peers
LOCAL_MODEL := .local-model

# Tests start hundreds of processes, and each would compile the project anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-local-model lint chaos bench bench-peers

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Jurat needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@

demo: $(INSTALLED)
	$(BIN)/jurat demo $(ARGS)

# The tests run on SQLite, or on the server that JURAT_TEST_POSTGRES names. SLOW=1 adds the slow ones.
test: $(INSTALLED)
	$(BIN)/pytest -q -rs --dist worksteal -n 3 $(if $(SLOW),,-m 'not slow') $(ARGS)

# Downloads about 2 GB, once: llama.cpp from conda-forge, and a small model from Hugging Face.
test-local-model: $(INSTALLED) $(LOCAL_MODEL)/.installed
	JURAT_TEST_LOCAL_MODEL=$(LOCAL_MODEL) $(BIN)/pytest -q tests/local_model $(ARGS)

$(LOCAL_MODEL)/.installed: tests/local_model/prepare.py | $(INSTALLED)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt gguf huggingface-hub safetensors
	$(BIN)/python -m tests.local_model.prepare $(LOCAL_MODEL)
	@touch $@

chaos: $(INSTALLED)
	$(BIN)/python -m tests.chaos $(ARGS)

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks $(ARGS)

bench-peers: $(INSTALLED) $(PEERS)/phoenix/.installed $(PEERS)/pydantic-evals/.installed
	$(BIN)/python -m benchmarks --phoenix $(PEERS)/phoenix/bin/python \
		--pydantic-evals $(PEERS)/pydantic-evals/bin/python $(ARGS)

$(PEERS)/%/.installed: benchmarks/references/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

lint: $(INSTALLED)
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports
