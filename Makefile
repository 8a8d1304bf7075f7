PYTHON ?= python3
PORT ?= 8000

.PHONY: demo test lint

demo: .venv-demo/ready
	.venv-demo/bin/fairshelf demo --port $(PORT)

# Two runs, because torch and FAISS can't share a process on every system.
test: .venv/ready
	.venv/bin/pytest tests/model
	.venv/bin/pytest tests/service

lint: .venv/ready
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv-demo/ready: PACKAGE = .
.venv/ready: PACKAGE = .[test,lint]
.venv-demo/ready .venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable '$(PACKAGE)'
	touch $@
