PYTHON ?= python3
MINUTES ?= 10

.PHONY: bench ops-page option-tables demo test fuzz exhaust mutate coverage lint

demo: .demo-venv/installed
	.demo-venv/bin/xdsl-opt -p bufopt examples/mlp.mlir

test: .venv/installed
	PATH="$(CURDIR)/.venv/bin:$$PATH" .venv/bin/pytest -n auto
	.venv/bin/lit -sv --show-unsupported tests/filecheck

# SEED=N repeats one seed and shrinks what fails. ONLY=TEXT keeps to the pipelines that contain the text.
# JOBS=N runs that many processes, instead of one for each core.
fuzz: .venv/installed
	PYTHONPATH=tests .venv/bin/python -m programs.fuzz --minutes $(MINUTES) --only '$(ONLY)' $(SEED:%=--seed %) $(JOBS:%=--jobs %)

# The branches of the analyses and passes that generated programs reach. Fails below 90%.
coverage: .venv/installed
	PYTHONPATH=tests .venv/bin/python -m programs.reach $(SEEDS:%=--seeds %) $(JOBS:%=--jobs %)

# JOBS=N processes, ONLY=TEXT for some families, SAMPLE=N [SEED=N] of each, PROGRAM=NAME for one.
exhaust: .venv/installed
	PYTHONPATH=tests .venv/bin/python -m programs.exhaust --only '$(ONLY)' $(JOBS:%=--jobs %) \
		$(SAMPLE:%=--sample %) $(SEED:%=--seed %) $(PROGRAM:%=--program %)

# ONLY='NAME ...' keeps to some conditions, or to some files. RECORD=1 notes what caught each.
mutate: .venv/installed
	PYTHONPATH=tests .venv/bin/python -m programs.mutate $(ONLY) $(RECORD:%=--record)

# Rewrites the tables of docs/reference/benchmarks.md.
bench: .venv/installed
	.venv/bin/python -m benchmarks

ops-page: .venv/installed
	.venv/bin/python scripts/ops_page.py docs/reference/ops.md

# Rewrites the option tables of docs/reference/ from the classes of the passes.
option-tables: .venv/installed
	.venv/bin/python -m scripts.option_tables

# The variable stops pyright's launcher from looking online for a newer version.
lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 .venv/bin/pyright

.demo-venv/installed: pyproject.toml
	$(PYTHON) -m venv .demo-venv
	.demo-venv/bin/pip install --quiet --disable-pip-version-check -e .
	touch $@

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --disable-pip-version-check -e '.[dev]'
	touch $@
