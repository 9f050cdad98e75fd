PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
ALLENNLP := $(or $(THENWHAT_ALLENNLP),.venv/allennlp)
PREFECT_PORT ?= 4200
S3_PORT ?= 8333
STORE ?= thenwhat-store
WORK ?= build/tagger
JOBS ?= 2
# A file's tests share their fixtures, so they stay together. The slowest files come early as it is.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --quiet -n $(JOBS) --dist loadfile --no-loadscope-reorder

.PHONY: install allennlp demo test test-slow test-all speed orderer scores tagger lint wheel up down

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a few minutes the first time..."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

allennlp: $(ALLENNLP)/.built

$(ALLENNLP)/.built: infra/allennlp/build.sh $(wildcard infra/allennlp/*.txt)
	infra/allennlp/build.sh $(ALLENNLP)

demo: install
	$(BIN)/thenwhat demo
	@echo "To have the thenwhat command in this shell: source .venv/bin/activate"

test: install
	$(PYTEST) -m 'not slow'

test-slow: install
	$(PYTEST) -m slow

test-all: install
	$(PYTEST)

speed: install $(if $(filter extraction,$(WHAT)),allennlp)
	$(if $(WHAT),,$(error Say what to time, as in: make speed WHAT=extraction))
	$(BIN)/python -m tests.speed.$(WHAT)

# Each stage keeps plainer text than the last, since that carries over best to people's own lists.
PAIRNET = $(BIN)/thenwhat run --preset small --data '$(DATA)' --store '$(STORE)' $(OPTIONS) \
	--set 'evaluate.benchmarks=[]'
WRITTEN = infra/orderer_corpus
STORIES = 'thenwhat/data/anecdotes/*.jsonl' 'thenwhat/data/accounts/*.jsonl' '$(WRITTEN)/stories-*' \
	'$(DATA)/everyday/african-storybook.jsonl' '$(DATA)/everyday/pratham-books.jsonl'

orderer: install
	$(if $(DATA),,$(error Say where the data is, as in: make orderer DATA=data))
	rm -rf build/stage-1 build/stage-2
	$(PAIRNET) $(STORIES) 'thenwhat/data/steps/*.jsonl' '$(WRITTEN)/scripts-varied-*' \
		'$(WRITTEN)/scripts-plain-*' --set train.steps=2000 --set train.decay_steps=5500
	$(BIN)/thenwhat export pairnet build/stage-1 --store '$(STORE)'
	$(PAIRNET) $(STORIES) '$(WRITTEN)/scripts-plain-*' --set train.encoder=build/stage-1 \
		--set train.steps=3300 --set train.warmup_steps=100
	$(BIN)/thenwhat export pairnet build/stage-2 --store '$(STORE)'
	$(PAIRNET) '$(WRITTEN)/*-plain-*' '$(WRITTEN)/scripts-last-*' --set train.encoder=build/stage-2 \
		--set train.steps=900 --set train.warmup_steps=40 --set train.learning_rate=1.5e-4
	$(BIN)/python -m infra.bundle '$(STORE)' build/stage-2 '$(DATA)/novels/5*.txt.gz' \
		thenwhat/models/bundled results/bundled.json

scores: install
	$(BIN)/python -m infra.shipped_scores results

# The context model fits only the tagger that it was trained on, so both are replaced or neither.
tagger: install
	$(if $(DATA),,$(error Say where the data is, as in: make tagger DATA=data))
	@test -d '$(DATA)/uds-time' || \
		{ echo 'DATA has no uds-time/: see thenwhat/timelines/context/bundled/README.md' >&2; exit 1; }
	$(BIN)/python -m training.distil_tagger '$(DATA)' '$(WORK)' '$(WORK)/tagger' $(OPTIONS)
	$(BIN)/python -m training.context '$(DATA)' '$(WORK)' '$(WORK)/context' --tagger '$(WORK)/tagger' \
		$(CONTEXT_OPTIONS)
	cp '$(WORK)'/tagger/* thenwhat/srl/bundled
	cp '$(WORK)'/context/* thenwhat/timelines/context/bundled

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: install
	$(BIN)/python -m build --wheel

up down: install
	$(BIN)/python -m infra.stack $@ --prefect-port $(PREFECT_PORT) --s3-port $(S3_PORT)
