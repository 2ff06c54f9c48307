# The `classify` model on SICK's three entailment classes.
#   mgcnn fit --config sick --data.root sick/ --output model/
seed_everything: 0
experiment: sick
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 192
    encoder:
      class_path: mgcnn.nn.PhraseSums
    match:
      class_path: mgcnn.nn.Cosine
    pooling:
      class_path: mgcnn.nn.AlignmentPooling
      init_args: {dropout: 0.4}
    channels:
      - class_path: mgcnn.nn.ExactMatch
    head:
      class_path: mgcnn.nn.MLP
      init_args: {dropout: 0.1}
    symmetric: false
    lr: 4.0e-3
    embedding_lr: 1.0e-3
    weight_decay: 0.05
    average: 1.0
data:
  class_path: mgcnn.datamodules.SICK
  init_args:
    batch_size: 64
trainer:
  max_epochs: 30
