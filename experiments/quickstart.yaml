# The `paraphrase` model on a model-written, model-labelled sample where word overlap fails. No download.
#   mgcnn fit --config quickstart --output model/
seed_everything: 0
experiment: quickstart
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 192
    vocab_size: 2000
    encoder:
      class_path: mgcnn.nn.PhraseSums
      init_args: {longest: 5}  # a vocabulary from so little text cuts words into many tokens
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
    symmetric: true
    lr: 4.0e-3
    embedding_lr: 5.0e-4
    weight_decay: 0.05
    average: 1.0
    phrase_pull: 10.0
    idioms: true
data:
  class_path: mgcnn.datamodules.Quickstart
  init_args:
    batch_size: 16
trainer:
  max_epochs: 30
