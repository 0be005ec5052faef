# Needs only Python, Git and make.

UV := $(or $(shell command -v uv),.tools/bin/uv)
PYTHON ?= python3
RUN := "$(UV)" run --no-sync

.PHONY: run test lint setup

run: setup
	$(RUN) cardiopipe run

test: setup
	$(RUN) pytest -n 2

lint: setup
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports

setup: $(filter .tools/bin/uv,$(UV)) | .git
	"$(UV)" sync --locked

.tools/bin/uv:
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet uv

# DVC needs a Git repository, and an unpacked archive has none.
.git:
	git init --quiet
