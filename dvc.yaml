# A check, then the six stages, expanded over params.yaml. `textmill upgrade` keeps this file in step with textmill.
# The check writes a fingerprint of each stage's code and of each run's model, so a stage reruns when its code changes.
stages:
  check:
    cmd: python -m stages.check
    deps: [params.yaml, requirements.txt, src, data, stages/check.py]
    outs:
      - artifacts/code
      - artifacts/originals: # A copy of your files in data/, which DVC may overwrite where it must not touch yours.
          persist: true

  fetch:
    foreach: ${sources}
    do:
      cmd: python -m stages.fetch ${key}
      params: ["sources.${key}"]
      deps:
        - ${item.folder}
        - artifacts/code/fetch.txt
        - stages/fetch.py
      outs:
        - artifacts/sources/${key}

  tokenize:
    foreach: ${datasets}
    do:
      cmd: python -m stages.tokenize_text ${key}
      params: ["datasets.${key}.source", "datasets.${key}.tokenize"]
      deps:
        - artifacts/sources/${item.source}
        - artifacts/code/tokenize.txt
        - stages/tokenize_text.py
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
        - data/pretrained
        - artifacts/code/vocab.txt
        - stages/vocab.py
      outs:
        - artifacts/datasets/${key}/vocab

  numericalize:
    foreach: ${datasets}
    do:
      cmd: python -m stages.numericalize ${key}
      deps:
        - artifacts/datasets/${key}/tokens
        - artifacts/datasets/${key}/vocab
        - artifacts/code/numericalize.txt
        - stages/numericalize.py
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
        - artifacts/code/train.txt
        - artifacts/code/runs/${key}.txt
        - stages/train.py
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
        - artifacts/code/evaluate.txt
        - stages/evaluate.py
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
