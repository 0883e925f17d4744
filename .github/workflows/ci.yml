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
    timeout-minutes: 120 # A runner without bfloat16 trains several times slower.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # The tests upgrade a project that an earlier release makes.
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install the CPU build of torch
        run: |
          python -m venv .venv
          .venv/bin/pip install torch --index-url https://download.pytorch.org/whl/cpu
          .venv/bin/pip install uv
      - run: bash .ci/run

  # The commands of docs/install.md, without make.
  laptops:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {os: macos-latest, programs: .venv/bin}
          - {os: windows-latest, programs: .venv/Scripts}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash # PowerShell would go on after a command that fails.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Make the environment
        run: |
          python -m venv .venv
          echo "${{ github.workspace }}/${{ matrix.programs }}" >> "$GITHUB_PATH"
      - name: Install
        run: python -m pip install --editable ".[dev,onnx]"
      - name: Run every stage on the samples
        run: |
          dvc repro evaluate@sample-reviews-ngram evaluate@sample-reviews-textcnn evaluate@sample-pairs-transformer
          textmill sync
          echo "An aunt holds a yellow lamp." | textmill predict sample-pairs-transformer
      - run: python -m pytest -q tests/platforms
