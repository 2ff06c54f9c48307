# `msrp-paper` with small filters and no other help, for comparing parts on equal terms.
#   mgcnn fit --config msrp-plain --output model/
seed_everything: 0
experiment: msrp-plain
patience: 2
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 50
    vocab_size: 8000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4}
    match:
      class_path: mgcnn.nn.DirectSim
    pooling:
      class_path: mgcnn.nn.PhrasePooling
      init_args: {size: 14}
    head:
      class_path: mgcnn.nn.MFCNN
      init_args: {dropout: 0.3}
    lr: 2.0e-3
    embedding_lr: 0
    average: 0.5
data:
  class_path: mgcnn.datamodules.MSRP
  init_args:
    batch_size: 64
trainer:
  max_epochs: 6
