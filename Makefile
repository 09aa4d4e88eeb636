# The first interpreter that is new enough, unless one is given: make PYTHON=python3.12 demo
PYTHON ?= $(firstword $(foreach python,python3 python3.14 python3.13 python3.12 python3.11,\
	$(shell $(python) -c 'import sys; assert sys.version_info >= (3, 11)' 2>/dev/null && echo $(python))))
BIN := .venv/bin
READY := .venv/.installed
NEEDS = PYTHON=$(PYTHON) scripts/system-packages

MARKS ?= not slow

.PHONY: demo test test-all lint docs evaluate evaluate-blind benchmark test-agents test-browser test-containers test-kernels test-spark samples screenshots

demo: $(READY)
	@$(NEEDS) bcc git make
	@$(BIN)/python -m examples.demo

test: $(READY)
	@$(NEEDS) bcc strace gcc git make curl tmux sudo ip node npm ssh openssl
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal -m "$(MARKS)"

test-all:
	$(MAKE) test MARKS=

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(READY)
	$(BIN)/python -m tests.docs.reference

evaluate: $(READY)
	@$(NEEDS) bcc gcc git make curl sudo node npm
	$(BIN)/python -m tests.scenarios.evaluate

evaluate-blind: $(READY)
	@$(NEEDS) bcc gcc git make node npm
	PATH="$$PATH:$(CURDIR)/$(BIN)" $(BIN)/python -m tests.scenarios.blind

benchmark: $(READY)
	@$(NEEDS) bcc strace gcc make git ip node npm
	$(BIN)/python -m benchmarks

test-agents: $(READY)
	@$(NEEDS) bcc git tmux ip node npm
	$(BIN)/pytest tests/agents/real_runs.py

test-browser: $(READY)
	@$(NEEDS) chromium chromedriver
	$(BIN)/pytest tests/report/test_html.py

test-containers: $(READY)
	@$(NEEDS) bcc strace git sudo ip wget
	$(BIN)/pytest tests/containers/test_following.py tests/containers/whole_runs.py \
		tests/containers/benchmark_runs.py tests/containers/example_image.py

test-kernels: $(READY)
	@$(NEEDS) bcc strace gcc cpio qemu-system-x86_64 qemu-system-aarch64
	$(BIN)/python -m tests.kernels

test-spark: $(READY)
	$(BIN)/python -m pip install --quiet pyspark
	$(BIN)/pytest tests/export/test_spark.py

samples: $(READY)
	@$(NEEDS) bcc git make tmux ip node npm
	$(BIN)/python -m tests.agents.samples

screenshots: $(READY)
	@$(NEEDS) tmux rsvg-convert jetbrains-mono
	$(BIN)/python -m screenshots.make

$(READY): pyproject.toml
	@test -n "$(PYTHON)" || { echo "agentscope needs Python 3.11 or later; install it, or set PYTHON" >&2; exit 1; }
	@$(NEEDS) venv
	@echo "Setting up .venv"
	@$(PYTHON) -m venv .venv
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@
