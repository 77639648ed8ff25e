PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --dist loadgroup
# Modules are compiled when they are first imported, which most never are.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all test-postgres test-install test-agents lint bench docs constraints

demo: .venv/installed
	@exec $(BIN)/autolab demo $(ARGS)

# More processes than cores, since the system tests spend much of their time waiting for leases to run out.
test: .venv/installed .venv/trackers
	$(PYTEST) -n 3 -m 'not slow' $(ARGS)

test-all: .venv/installed .venv/trackers
	$(PYTEST) -n 3 $(ARGS)

# The real libraries that the tests' projects log with. They would clash with the server's dependencies.
.venv/trackers: | $(BIN)/uv
	$(BIN)/uv venv --quiet --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@ tensorboard==2.22.0 tensorboardX==2.6.5 wandb==0.32.0 trackio==0.47.0 \
		mlflow-skinny==3.19.0 sqlalchemy alembic nbclient==0.11.0 ipykernel hydra-core==1.3.8

test-postgres: .venv/installed
	TEST_DATABASE=postgresql $(PYTEST) -n 2 $(ARGS)

test-install: .venv/installed
	CI=1 $(BIN)/pytest tests/install $(ARGS)

# The real coding agents, from npm. It needs Node.js 22 and bubblewrap. They get an empty environment and home, and a
# network with only loopback.
test-agents: .venv/installed .venv/agents
	bwrap --dev-bind / / --unshare-net env -i HOME=$$(mktemp -d) PATH=$$(dirname $$(command -v node)):/usr/bin:/bin \
		TEST_AGENTS=$(CURDIR)/.venv/agents/node_modules/.bin $(BIN)/pytest tests/real_agents $(ARGS)

.venv/agents:
	npm install --silent --prefix $@ @agentclientprotocol/claude-agent-acp@0.117.1 @agentclientprotocol/codex-acp@2.13.0 \
		@google/gemini-cli@0.72.0 opencode-ai@1.19.5

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	AUTOLAB_DATABASE_URL=sqlite://:memory: $(BIN)/python manage.py makemigrations --check --dry-run

# It needs PostgreSQL and Redis, and a quiet machine.
bench: .venv/installed .venv/rivals
	$(BIN)/python -m benchmarks.speed --rivals .venv/rivals/bin; speed=$$?; \
		$(BIN)/python -m benchmarks.busy_slots --openevolve-python .venv/rivals/bin/python && exit $$speed

.venv/rivals: | $(BIN)/uv
	$(BIN)/uv venv --quiet --python $(BIN)/python $@
	$(BIN)/uv pip install --quiet --python $@ openevolve shinka-evolve clearml-agent 'setuptools<80'

docs: .venv/installed
	$(BIN)/python -m tests.support.reference > docs/cli.md

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "AutoLab needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --constraints constraints.txt --editable '.[server,mcp,agent,dev]'
	@touch $@
