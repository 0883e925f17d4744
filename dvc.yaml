# The six stages, expanded over params.yaml. A stage's code deps are the files that it imports.
stages:
  fetch:
    foreach: ${sources}
    do:
      cmd: python -m stages.fetch ${key}
      params: ["sources.${key}"]
      deps:
        - ${item.folder}
        - stages/fetch.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/normalize.py
        - src/textmill/rows.py
        - src/textmill/schema.py
        - src/textmill/sources
      outs:
        - artifacts/sources/${key}

  tokenize:
    foreach: ${datasets}
    do:
      cmd: python -m stages.tokenize_text ${key}
      params: ["datasets.${key}.source", "datasets.${key}.tokenize"]
      deps:
        - artifacts/sources/${item.source}
        - stages/tokenize_text.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/rows.py
        - src/textmill/schema.py
        - src/textmill/prepare/tokenization.py
        - src/textmill/text/tokenizer.py
      outs:
        - artifacts/datasets/${key}/tokens

  vocab:
    foreach: ${datasets}
    do:
      cmd: python -m stages.vocab ${key}
      params: ["datasets.${key}.vocab"]
      deps:
        - artifacts/datasets/${key}/tokens/train.parquet
        - artifacts/datasets/${key}/tokens/schema.json
        - artifacts/datasets/${key}/tokens/tokenizer.json
        - data/vectors
        - stages/vocab.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/normalize.py
        - src/textmill/rows.py
        - src/textmill/schema.py
        - src/textmill/prepare/fitting.py
        - src/textmill/prepare/vectors.py
        - src/textmill/text
      outs:
        - artifacts/datasets/${key}/vocab

  numericalize:
    foreach: ${datasets}
    do:
      cmd: python -m stages.numericalize ${key}
      deps:
        - artifacts/datasets/${key}/tokens
        - artifacts/datasets/${key}/vocab
        - stages/numericalize.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/normalize.py
        - src/textmill/rows.py
        - src/textmill/schema.py
        - src/textmill/prepare/encoding.py
        - src/textmill/text
      outs:
        - artifacts/datasets/${key}/tensors
      metrics:
        - results/${key}/dataset.json:
            cache: false

  train:
    foreach: ${runs}
    do:
      cmd: python -m stages.train ${key}
      params: ["runs.${key}.dataset", "runs.${key}.model", "runs.${key}.train"]
      deps:
        - artifacts/datasets/${item.dataset}/vocab
        - artifacts/datasets/${item.dataset}/tensors/train
        - artifacts/datasets/${item.dataset}/tensors/valid
        - ${item.code}
        - ${item.code}/../base # What the models of its task share.
        - stages/train.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/normalize.py
        - src/textmill/schema.py
        - src/textmill/text
        - src/textmill/training
        - src/textmill/tracking/journal.py
        - src/textmill/tracking/live.py
        - src/textmill/tracking/location.py
        - src/textmill/tracking/store.py
      outs:
        - artifacts/runs/${key}

  evaluate:
    foreach: ${runs}
    do:
      cmd: python -m stages.evaluate ${key}
      params: ["runs.${key}.dataset", "runs.${key}.evaluate", "datasets.${item.dataset}.source"]
      deps:
        - artifacts/runs/${key}
        - artifacts/datasets/${item.dataset}/tokens
        - results/${item.dataset}/dataset.json
        - ${item.code}
        - ${item.code}/../base
        - stages/evaluate.py
        - src/textmill/config.py
        - src/textmill/errors.py
        - src/textmill/files.py
        - src/textmill/layout.py
        - src/textmill/normalize.py
        - src/textmill/rows.py
        - src/textmill/schema.py
        - src/textmill/sources/numbers.py
        - src/textmill/text
        - src/textmill/training # Whole, which reruns nothing more: run.json holds its hash. DVC is slow to read a long lock.
        - src/textmill/inference
        - src/textmill/evaluation
        - src/textmill/tracking
      outs:
        - results/${key}/evaluation.json
        - results/${key}/predictions.csv
        - results/${key}/report.html
      metrics:
        - results/${key}/metrics.json:
            cache: false
      plots:
        - results/${key}/plots
        - results/${key}/curves.csv: {x: epoch, y: valid_loss}
