PYTHON ?= python3
SHARED ?= ../shared
BIN := .venv/bin
BENCHES ?= server action queue soak commands ranking git_import suggest mail dashboard
# Only what `usher action` imports.
ACTION_PACKAGES := aiohappyeyeballs aiohttp aiosignal annotated-doc attrs cachetools frozenlist gidgethub google-re2 idna \
  markdown-it-py mdurl msgspec multidict numpy propcache python-dateutil pyyaml shellingham typer typing-extensions \
  uritemplate yarl
COMPILE := $(BIN)/uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate
SCHEMA := $(or $(wildcard $(SHARED)/github-schema.graphql),build/github-schema-16.0.0.graphql)

.PHONY: demo test lint schema action conformance faults limits bench accuracy fuzz reference pin

demo: .venv/installed
	@$(BIN)/usher demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

schema: .venv/installed-dev $(SCHEMA)
	GITHUB_SCHEMA=$(abspath $(SCHEMA)) $(BIN)/pytest -q tests/schema

action: .venv/installed-dev
	$(BIN)/pytest -q --timeout 300 tests/action_files

conformance: .venv/installed-dev
	SHARED=$(abspath $(SHARED)) $(BIN)/pytest -q --timeout 0 tests/conformance

faults: .venv/installed-dev
	$(BIN)/pytest -q -s --timeout 0 tests/faults

limits: .venv/installed-dev
	$(BIN)/pytest -q --timeout 0 tests/limits

bench: .venv/installed-dev
	set -e; for name in $(BENCHES); do $(BIN)/python -m tests.bench.$$name $(SHARED); done

accuracy: .venv/installed-dev
	$(BIN)/python -m tests.bench.accuracy $(SHARED)

fuzz: .venv/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --timeout 0 -m hypothesis --hypothesis-profile=fuzz
	$(BIN)/python -m tests.simulation 0 5000 --jobs 2

reference: .venv/installed
	$(BIN)/usher check-config --reference > docs/reference.md
	$(BIN)/usher check-config --schema > docs/usher.schema.json
	$(BIN)/python -c 'from bot.admin.platforms import manual_page; print(manual_page())' > docs/deploy.md

pin: .venv/installed-dev
	$(COMPILE) pyproject.toml -o requirements.txt
	grep -E '^($(subst $() ,|,$(ACTION_PACKAGES)))==' requirements.txt | \
	  $(COMPILE) --no-deps --generate-hashes - -o requirements-action.txt
	echo uv | $(COMPILE) --generate-hashes - -o requirements-uv.txt

build/github-schema-%.graphql:
	mkdir -p build
	npm pack --loglevel error --pack-destination build @octokit/graphql-schema@$*
	tar -xzf build/octokit-graphql-schema-$*.tgz -C build package/schema.graphql
	mv build/package/schema.graphql $@

.venv/installed: pyproject.toml requirements.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Usher needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -r requirements.txt -e .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -r requirements.txt -e '.[dev]'
	@touch $@
