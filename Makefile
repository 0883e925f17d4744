PYTHON ?= python$(shell cat .python-version)
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export VIRTUAL_ENV := $(CURDIR)/.venv

BUNDLED := sample-pairs-gru sample-pairs-transformer sample-reviews-char-mlp sample-reviews-textcnn \
	sample-reviews-ngram gaussians-perceptron xor-perceptron xor-mlp digits-conv2d

.PHONY: setup demo test lint

setup: .venv/installed

# Any torch that is in .venv already, and new enough, stays.
.venv/installed: pyproject.toml
	test -x .venv/bin/uv || ($(PYTHON) -m venv .venv && .venv/bin/pip install --quiet uv)
	.venv/bin/uv pip install --quiet --compile-bytecode --editable '.[dev,onnx,s3]'
	touch $@

demo: setup
	.venv/bin/dvc repro $(addprefix evaluate@,$(BUNDLED))
	@.venv/bin/textmill sync
	@echo
	@.venv/bin/textmill compare $(BUNDLED)
	@echo
	@echo "The samples are synthetic, so these scores show only that everything runs. Next:"
	@echo "  source .venv/bin/activate"
	@echo "  echo 'An aunt holds a yellow lamp.' | textmill predict sample-pairs-transformer"
	@echo "  textmill ui     # the runs in MLflow"
	@echo "  dvc repro       # Multi30k, NSMC and Banking77"

# Two workers of one thread each: the tests' models are too small to use more.
test: setup
	OMP_NUM_THREADS=1 .venv/bin/pytest -q -n 2 --dist loadfile

lint: setup
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
