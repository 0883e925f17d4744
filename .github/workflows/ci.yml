name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 120 # A runner without bfloat16 trains at about half speed.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The tests upgrade a project that an earlier release makes.
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the CPU build of torch
        run: |
          python -m venv .venv
          .venv/bin/pip install torch==2.13.0 --index-url https://download.pytorch.org/whl/cpu
          .venv/bin/pip install uv
      - run: bash .ci/run
