# The `paraphrase` model on the Microsoft Research Paraphrase Corpus.
#   mgcnn fit --config msrp --output model/
seed_everything: 0
experiment: msrp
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
      - class_path: mgcnn.nn.Association
        init_args: {size: 16, dropout: 0.5}
    head:
      class_path: mgcnn.nn.MLP
      init_args: {dropout: 0.1}
    symmetric: true
    lr: 4.0e-3
    embedding_lr: 0  # so few pairs would overfit the word vectors
    weight_decay: 0.05
    average: 1.0
data:
  class_path: mgcnn.datamodules.MSRP
  init_args:
    batch_size: 64
trainer:
  max_epochs: 30
