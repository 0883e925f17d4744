# Reproduces the project from a fresh clone. The data comes from the project's DVC remote, so set one up with
# `dvc remote add --default`, run `dvc push`, and give the remote's credentials under the job's `env`.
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
        with:
          fetch-depth: 0 # A pull request is compared with its base branch.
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
      - name: In a pull request, compare each run with the base branch
        run: |
          if [ -n "$$GITHUB_BASE_REF" ]; then
            textmill compare --against "origin/$$GITHUB_BASE_REF" --fail-if-worse --markdown >> "$${GITHUB_STEP_SUMMARY:-/dev/stdout}"
          fi
