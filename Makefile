# Each target installs what it needs into .venv, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: quickstart test lint bench docs smoke smoke-without-docker lock

quickstart: .venv/.train
	$(BIN)/cogsuite train tribunal --out runs/tribunal
	$(BIN)/cogsuite train chorus --out runs/chorus
	@# Seed 0 is a validation game of each, and seats a juror first in Tribunal.
	@for run in runs/tribunal runs/chorus; do \
	  $(BIN)/cogsuite play $${run#*/} --seed 0 --seats $$run/policy.zip --replay $$run/game.json \
	    >$$run/game.txt && $(BIN)/cogsuite watch $$run/game.json --html $$run/game.html || exit; \
	done

test: .venv/.dev
	$(BIN)/pytest -n 2 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/cogsuite bench

# Rewrites what is generated from the code. Tests fail while any of it is stale.
docs: .venv/.dev
	$(BIN)/python scripts/generate_docs.py
	$(BIN)/python scripts/generate_manifests.py

smoke:
	docker build --tag cogsuite .
	$(PYTHON) scripts/coworld_smoke.py docker run --rm --network host {options} cogsuite

smoke-without-docker: | $(BIN)/python
	scripts/smoke_without_docker.sh $(BIN)/python

# Pins the newest versions that fit together.
lock:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e ".[dev]" $$(grep '^torch==' constraints.txt)
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e ".[$*]"
	touch $@
