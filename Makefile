PYTHON ?= python3
PORT ?= 8000

.PHONY: demo test lint benchmark-peers

demo: .venv-demo/ready
	.venv-demo/bin/fairshelf demo --port $(PORT)

# Two runs, because torch and FAISS can't share a process on every system.
# The service's tests often wait for a server or a deadline, so three at a time keep two cores busy.
test: .venv/ready
	.venv/bin/pytest tests/model --numprocesses 2
	.venv/bin/pytest tests/service --numprocesses 3 --dist worksteal

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

benchmark-peers: .venv/ready
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[benchmarks]'
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet torch==2.13.0 pandas scipy implicit scikit-surprise threadpoolctl
	$(PYTHON) -m venv .venv-recbole
	.venv-recbole/bin/pip install --quiet torch==2.13.0 recbole==1.2.1 'numpy<2'

.venv-demo/ready: PACKAGE = .
.venv/ready: PACKAGE = .[test,lint]
.venv-demo/ready .venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable '$(PACKAGE)'
	touch $@
