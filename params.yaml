sources:
  multi30k:
    kind: hub
    folder: data/multi30k
    path: bentrevett/multi30k
    from: en
    to: de
    expect:
      train: {rows: 29000, digest: 2b93efb2a2575aee81ddef98979f2f0cb7a4a4f3eac09ac0bd94e73fa95aa942}
      valid: {rows: 1014}
      test: {rows: 1000, digest: 5a087b0b6254fc8da010153b56c4450c369a2709abed12cce8b9ef6db260db35}
  nsmc:
    kind: files
    folder: data/nsmc
    train:
      url: https://raw.githubusercontent.com/e9t/nsmc/cc0670e872d4ac27bfe36c87456783004b39ef6c/ratings_train.txt
      sha256: e03b7d14e9e41be8d464a28057cd25d7396c53e67aa7fd5f7e552c59b0ee2940
    test:
      url: https://raw.githubusercontent.com/e9t/nsmc/cc0670e872d4ac27bfe36c87456783004b39ef6c/ratings_test.txt
      sha256: 8ac9f64052f11dbf6ae0acb5e038f03d90a76f0eda7820cfb3a92d02edfcebda
    text: document
    label: label
  banking77:
    kind: files
    folder: data/banking77
    train:
      url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/train.csv
      sha256: b06e26ac675513959a63135f11b94ea7786ed02da65db93a5650d8838cbc664b
    test:
      url: https://raw.githubusercontent.com/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b/banking_data/test.csv
      sha256: d12d6e3bc4c3103966ae786dc435913c0c563dfa328f5a3646d0e62cfeeb474d
    text: text
    label: category
  sample-pairs: {kind: files, folder: data/sample-pairs, train: pairs.tsv, from: en, to: de}
  sample-reviews: {kind: files, folder: data/sample-reviews, train: reviews.csv, text: text, label: label}
  gaussians: {kind: gaussians, folder: data/gaussians}
  xor: {kind: xor, folder: data/xor}
  digits: {kind: digits, folder: data/digits}

datasets:
  multi30k-words:
    source: multi30k
    tokenize: {kind: words, language: en, target_language: de}
    vocab: {lowercase: true, min_freq: 2}
  multi30k-subwords:
    source: multi30k
    tokenize: {kind: subwords, language: en, target_language: de}
    vocab: {size: 8000}
  sample-pairs-subwords:
    source: sample-pairs
    tokenize: {kind: subwords, language: en, target_language: de}
    vocab: {size: 800}
  nsmc-characters:
    source: nsmc
    tokenize: {kind: characters}
    vocab: {lowercase: true}
  banking77-characters:
    source: banking77
    tokenize: {kind: characters}
    vocab: {lowercase: true}
  banking77-pretrained:
    source: banking77
    tokenize: {kind: pretrained, pretrained: intfloat/e5-small-v2, revision: ffb93f3bd4047442299a41ebb6fa998a38507c52}
    vocab: {}
  sample-reviews-characters:
    source: sample-reviews
    tokenize: {kind: characters}
    vocab: {lowercase: true}
  gaussians-numbers:
    source: gaussians
    tokenize: {kind: numbers}
    vocab: {scaling: columns}
  xor-numbers:
    source: xor
    tokenize: {kind: numbers}
    vocab: {scaling: columns}
  digits-numbers:
    source: digits
    tokenize: {kind: numbers}
    vocab: {scaling: shared}

runs:
  multi30k-gru:
    dataset: multi30k-words
    model: {kind: gru, attention: general, embedding: 256, encoder: 256, decoder: 512, dropout: 0.2}
    train: {lr: 0.004, epochs: 6, seed: 1, batch_tokens: 2048, weight_decay: 0.1, teacher_forcing: 1.0}
    evaluate: {beam_size: 5, length_penalty: 1.3}
  multi30k-transformer:
    dataset: multi30k-subwords
    model: {kind: transformer, encoder_layers: 4, decoder_layers: 2, width: 128, heads: 4, feed_forward: 512, dropout: 0.15}
    train: {lr: 0.01, epochs: 12, seed: 1, batch_tokens: 2048, optimizer: muon, weight_decay: 0.2, rdrop: 0.0}
    evaluate: {beam_size: 5, length_penalty: 1.0}
  sample-pairs-gru:
    dataset: sample-pairs-subwords
    model: {kind: gru, attention: dot, embedding: 64, encoder: 48, decoder: 96, dropout: 0.1}
    train: {lr: 0.015, epochs: 8, seed: 1, batch_tokens: 512}
    evaluate: {beam_size: 5}
  sample-pairs-transformer:
    dataset: sample-pairs-subwords
    model: {kind: transformer, encoder_layers: 2, decoder_layers: 1, width: 64, heads: 4, feed_forward: 128, dropout: 0.1}
    train: {lr: 0.02, epochs: 8, seed: 1, batch_tokens: 512}
    evaluate: {beam_size: 5}
  nsmc-char-mlp:
    dataset: nsmc-characters
    model: {kind: char-mlp}
    train: {lr: 0.005, epochs: 6, seed: 1}
    evaluate: {}
  nsmc-textcnn:
    dataset: nsmc-characters
    model: {kind: textcnn, widths: [1, 2, 3, 4, 5], filters: 192, hidden: 256, dropout: 0.2, embedding_dropout: 0.25}
    train: {lr: 0.008, epochs: 4, seed: 1, optimizer: muon, batch_size: 512, weight_decay: 0.2}
    evaluate: {}
  nsmc-ngram:
    dataset: nsmc-characters
    model: {kind: ngram}
    train: {lr: 2.0, epochs: 2, seed: 1}
    evaluate: {}
  banking77-ngram:
    dataset: banking77-characters
    model: {kind: ngram}
    train: {lr: auto, epochs: auto, seed: 1}
    evaluate: {}
  banking77-encoder:
    dataset: banking77-pretrained
    model: {kind: encoder}
    train: {lr: auto, epochs: auto, seed: 1}
    evaluate: {}
  sample-reviews-char-mlp:
    dataset: sample-reviews-characters
    model: {kind: char-mlp}
    train: {lr: 0.005, epochs: 10, seed: 1}
    evaluate: {}
  sample-reviews-textcnn:
    dataset: sample-reviews-characters
    model: {kind: textcnn, embedding: 32, filters: 48, widths: [3, 5, 9]}
    train: {lr: 0.01, epochs: 6, seed: 1}
    evaluate: {}
  sample-reviews-ngram:
    dataset: sample-reviews-characters
    model: {kind: ngram}
    train: {lr: 4.0, epochs: 2, seed: 1}
    evaluate: {}
  gaussians-perceptron:
    dataset: gaussians-numbers
    model: {kind: perceptron}
    train: {lr: 0.001, epochs: 10, seed: 1}
    evaluate: {}
  xor-perceptron:
    dataset: xor-numbers
    model: {kind: perceptron}
    train: {lr: 0.001, epochs: 10, seed: 1}
    evaluate: {}
  xor-mlp:
    dataset: xor-numbers
    model: {kind: mlp}
    train: {lr: 0.01, epochs: 10, seed: 1}
    evaluate: {}
  digits-conv2d:
    dataset: digits-numbers
    model: {kind: conv2d, shape: [1, 8, 8]}
    train: {lr: 0.01, epochs: 20, seed: 1}
    evaluate: {}
