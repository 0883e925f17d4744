# Reproduces the project from a fresh clone. The data comes from the project's DVC remote, so set one up with
# `dvc remote add --default`, run `dvc push`, and give the step that pulls its credentials under `env`.
name: $title

on: [push, pull_request]

permissions:
  contents: read

jobs:
  reproduce:
    runs-on: ubuntu-latest
    defaults:
      run:
        working-directory: $folder
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "$python"
      - name: Install the CPU build of torch
        run: pip install torch==$torch --index-url https://download.pytorch.org/whl/cpu
      - name: Install textmill
        run: pip install -r requirements.txt
      - name: Pull the data and the cached outputs
        run: if [ -n "$$(dvc remote list)" ]; then dvc pull --allow-missing; fi
      - name: Reproduce
        run: dvc repro
      - name: Show the scores
        run: dvc metrics show --md >> "$${GITHUB_STEP_SUMMARY:-/dev/stdout}"
