# Each target installs what it needs into .venv, at the versions in constraints.txt. The other
# trainers cannot share those versions, so they have .venv-integrations and a file of their own.
# So has OpenEnv, which conflicts with verifiers.
PYTHON ?= python3
FIREFOX ?= firefox
BIN := .venv/bin
ALL := .venv-integrations/bin
OPENENV := .venv-openenv/bin
PYTEST := pytest -n 2 --dist worksteal --ignore tests/integrations --ignore tests/openenv
FREEZE := pip freeze --exclude-editable | sed 's/+cpu$$//'
# PufferLib's own pins would fetch another torch. It has wheels for few platforms, but we use only
# its Python, so this one serves everywhere.
PUFFERLIB = $1/pip install -q --no-deps --upgrade pufferlib-core==3.0.23 \
  --platform manylinux_2_34_x86_64 --python-version 3.11 \
  --target "$$($1/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"

.PHONY: quickstart test test-slow test-integrations lint check-install soak bench docs smoke \
  smoke-without-docker lock test-firefox test-gpu

quickstart: .venv/.train
	$(BIN)/cogsuite train tribunal --out runs/tribunal
	$(BIN)/cogsuite train chorus --out runs/chorus
	@# Seed 0 is a validation game of each, and seats a juror first in Tribunal.
	@for run in runs/tribunal runs/chorus; do \
	  $(BIN)/cogsuite play $${run#*/} --seed 0 --seats $$run/policy.zip --replay $$run/game.json \
	    >$$run/game.txt && $(BIN)/cogsuite watch $$run/game.json --html $$run/game.html || exit; \
	done

test: .venv/.dev
	$(BIN)/$(PYTEST) -m "not slow"

test-slow: .venv/.dev
	$(BIN)/$(PYTEST) -m slow

test-integrations: .venv-integrations/.ready .venv-openenv/.ready
	$(OPENENV)/pytest tests/openenv
	$(ALL)/pytest -n 2 --dist loadfile tests/integrations tests/promises/test_programs.py

# Each of these skips itself where torch finds no GPU.
test-gpu: .venv/.dev
	$(BIN)/pytest tests/gpu

# The pinned Playwright sends a command that Firefox 157 lacks, so an older one drives it.
# Firefox 140 ESR is too old for either.
test-firefox: .venv/.dev
	$(BIN)/pip install -q --upgrade --target .venv/firefox playwright==1.58.0
	PYTHONPATH=.venv/firefox TEST_FIREFOX=$(FIREFOX) $(BIN)/pytest tests/viewer

# Here mypy finds every library that the source imports.
lint: .venv-integrations/.ready
	$(ALL)/ruff check .
	$(ALL)/ruff format --check .
	$(ALL)/mypy
	$(ALL)/lint-imports

# The last commit, as a newcomer would get it. RLlib's environment has the oldest Gymnasium.
check-install: .venv-integrations/.ready
	scripts/check_install.sh $(PYTHON)
	$(ALL)/$(PYTEST)

soak: .venv/.dev
	$(BIN)/python scripts/soak.py

bench: .venv/.bench
	$(BIN)/cogsuite bench

# Rewrites what is generated from the code. Tests fail while any of it is stale.
docs: .venv/.dev
	$(BIN)/python scripts/generate_docs.py
	$(BIN)/python scripts/generate_reference.py
	$(BIN)/python scripts/generate_manifests.py

smoke:
	docker build --tag cogsuite .
	$(PYTHON) scripts/coworld_smoke.py docker run --rm --network host {options} cogsuite

smoke-without-docker: | $(BIN)/python
	scripts/smoke_without_docker.sh $(BIN)/python

# Pins the newest versions that fit together. The second environment starts from those of the
# first that it can share, or pip would search for hours.
lock:
	rm -rf .venv .venv-integrations .venv-openenv
	$(MAKE) $(BIN)/python $(ALL)/python $(OPENENV)/python
	$(BIN)/pip install -q -e ".[dev]" $$(grep '^torch==' constraints.txt)
	$(BIN)/$(FREEZE) > constraints.txt
	grep -vE '^(decorator|fsspec|gymnasium|moviepy|openai|pillow|python-dateutil)==' constraints.txt > constraints-integrations.txt
	$(ALL)/pip install -q -c constraints-integrations.txt -e ".[integrations]"
	$(ALL)/$(FREEZE) > constraints-integrations.txt
	$(OPENENV)/pip install -q -e ".[openenv,testing]" hypothesis
	$(OPENENV)/$(FREEZE) > constraints-openenv.txt

$(BIN)/python $(ALL)/python $(OPENENV)/python:
	$(PYTHON) -m venv $(@:/bin/python=)

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install -q -c constraints.txt -e ".[$*]"
	$(if $(filter dev,$*),$(call PUFFERLIB,$(BIN)))
	touch $@

.venv-integrations/.ready: pyproject.toml constraints-integrations.txt | $(ALL)/python
	$(ALL)/pip install -q -c constraints-integrations.txt -e ".[integrations]"
	$(call PUFFERLIB,$(ALL))
	touch $@

.venv-openenv/.ready: pyproject.toml constraints-openenv.txt | $(OPENENV)/python
	$(OPENENV)/pip install -q -c constraints-openenv.txt -e ".[openenv,testing]" hypothesis
	touch $@
