PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
CPU_TESTS := CUDA_VISIBLE_DEVICES= $(BIN)/pytest -n 2
SPEED_PEERS := .peers/.ready
LEARNING_PEERS := .peers/stable_baselines3/.ready .peers/sheeprl/.ready
BENCH_PEERS := $(if $(filter learning,$(PARTS)),$(LEARNING_PEERS)) \
	$(if $(filter-out learning,$(or $(PARTS),default)),$(SPEED_PEERS))

.PHONY: demo repro study docs lint test test-all test-gpu bench

## Two half-sighted agents learn to drive together, in a workspace of their own.
demo: $(READY)
	test -d demo || $(BIN)/codream init demo --profile demo
	cd demo && ../$(BIN)/codream repro

## Bring every stage of this checkout's pipeline up to date.
repro: $(READY)
	$(BIN)/codream repro

## Every row and seed of one study, such as NAME=team, kept under studies/.
study: $(READY)
	$(BIN)/codream study $(NAME)

## The pages that come from data: the params reference, and the results of `default` and the studies.
docs: $(READY)
	$(BIN)/python -m docs.generator

## Lint, types and import layers.
lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

## The same, and the quick tests.
test: lint
	$(CPU_TESTS) -m 'not slow and not gpu'

## The same, with the slow tests: crashes, remotes, experiments, a cluster and a clean install.
test-all: lint
	$(CPU_TESTS) -m 'not gpu'

## The cases that need a CUDA GPU.
test-gpu: $(READY)
	$(BIN)/pytest -m gpu

## Every path beside its peers, or some PARTS="speed commands". Needs the results of `make repro`.
## PARTS=learning needs none, takes hours, and continues where it was interrupted.
bench: $(READY) $(BENCH_PEERS)
	$(BIN)/python -m benchmarks $(PARTS)

$(SPEED_PEERS): benchmarks/peers.txt
	$(PYTHON) -m venv .peers
	.peers/bin/python -m pip install --quiet --requirement $<
	touch $@

# One venv each: Stable-Baselines3 would spend start-up time on importing SheepRL's TensorBoard.
$(LEARNING_PEERS): .peers/%/.ready: benchmarks/learning/%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --requirement $<
	touch $@

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
