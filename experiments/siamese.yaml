# Overlay: a baseline that compares only one vector for each text.
#   mgcnn fit --config msrp-plain --config siamese
model:
  init_args:
    match: null
    pooling: null
    channels:
      - class_path: mgcnn.nn.SentenceVectors
    head:
      class_path: mgcnn.nn.MLP
      init_args: {hidden: 64}
