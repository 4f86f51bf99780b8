PYTHON ?= python3
BIN := .venv/bin
TOOLCHAIN := gcc libc6-dev gcc-avr avr-libc arduino-core-avr avrdude simavr libsimavr-dev
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: run test lint toolchain

run: .venv/installed
	$(BIN)/labeltool demo

test: .venv/installed-dev toolchain
	@test -n "$$CHROMIUM" || command -v chromium >/dev/null || $(BIN)/playwright install chromium
	$(BIN)/pytest -n 2 --dist loadfile

# The tests compile the firmware, and run it in simavr. With no apt-get, those tests are skipped.
toolchain:
	@if command -v apt-get >/dev/null && [ "$$(dpkg-query -Wf '$${db:Status-Status}\n' $(TOOLCHAIN) 2>&1 | sort -u)" != installed ]; then \
		$(AS_ROOT) apt-get update -qq && \
		$(AS_ROOT) env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $(TOOLCHAIN); \
	fi

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable ".[dev]"
	touch $@ .venv/installed
