# `textmill add` fills these three maps, and `dvc repro` runs what they describe.

# Where the rows are, their columns and their splits.
sources: {}

# How a source becomes tensors.
datasets: {}

# A model, trained on a dataset and evaluated. Whatever is left out, or `auto`, is fitted to the data.
runs: {}
