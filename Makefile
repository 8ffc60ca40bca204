# Every target sets up what it needs in .venv.
# DATA is the folder of corpus archives (docs/corpora.md). Without it, whatever needs one is skipped.
PYTHON ?= python3
DATA ?= $(wildcard ../shared/data)
TORCH ?= torch==2.13.0

SHELL := bash
.SHELLFLAGS := -eo pipefail -c
export PATH := $(CURDIR)/.venv/bin:$(PATH)
WITH_DATA = $(if $(DATA),--data=$(DATA))

.PHONY: demo test lint docs tables themes-table checks bench retrain wheel-check

demo: .venv/base  ## The main job on Essen's test fold
	mkdir -p build
	transphrase corpus essen --split test --region europe > build/gold.jsonl
	segment --method transphrase < build/gold.jsonl > build/paper.jsonl
	segment < build/gold.jsonl | themes > build/default.jsonl
	head -n 1 build/default.jsonl | transphrase show --gold build/gold.jsonl
	score --gold build/gold.jsonl --pred build/paper.jsonl --pred build/default.jsonl

test: .venv/dev
	OMP_NUM_THREADS=1 pytest -q -n auto -rs $(WITH_DATA)

lint: .venv/dev
	ruff check .
	ruff format --check .
	mypy
	lint-imports --no-cache

wheel-check: .venv/dev  ## Install from a wheel and from git, without torch, and run the README
	bash scripts/check_install.sh

docs: .venv/dev  ## The command reference and the README's picture
	python -m scripts.reference
	segment docs/examples/tunes.abc | themes \
		| transphrase show --id 'docs/examples/tunes.abc#2' --out docs/example.png

tables: .venv/dev  ## Score the bundled models into docs/results.md and docs/models.md
	python -m scripts.tables $(WITH_DATA)

themes-table: .venv/dev  ## Only the theme tables, the paper's first
	python -m scripts.tables $(WITH_DATA) themes

checks: .venv/dev  ## The readers against other readings, into docs/formats.md
	python -m scripts.check_esac $(WITH_DATA)
	python -m scripts.check_midi $(WITH_DATA)
	python -m scripts.check_readers $(WITH_DATA)

bench: .venv/dev  ## Timings, into docs/speed.md
	python -m scripts.bench --publish $(WITH_DATA)

retrain: .venv/dev  ## Every model from nothing; run it again to resume
	@echo "This takes about eight hours of CPU time. Finished models stay in build/models."
	python -m scripts.fit_midi $(WITH_DATA)
	python -m scripts.models --install $(WITH_DATA)
	python -m scripts.fit_themes $(WITH_DATA)
	python -m scripts.tables $(WITH_DATA) segmenters cadence themes experiments cadence_trials

.venv/base: pyproject.toml
	test -d .venv || $(PYTHON) -m venv .venv
	pip install --quiet --editable .
	touch $@

.venv/dev: .venv/base
	pip install --quiet '$(TORCH)' --editable '.[train,dev,bench]'
	touch $@
