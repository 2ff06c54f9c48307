# For your own groups of candidates to rank.
#   mgcnn fit --config rank --data.train pairs.csv --output model/
seed_everything: 0
experiment: rank
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 192
    dropout: 0.2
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
        init_args: {size: 64, dropout: 0.1}
    head:
      class_path: mgcnn.nn.MLP
      init_args: {dropout: 0.1}
    symmetric: false
    lr: 4.0e-3
    embedding_lr: 1.0e-3
    weight_decay: 0.05
    average: 1.0
    few_labels: 1000
data:
  class_path: mgcnn.datamodules.PairFiles
  init_args:
    task: ranking
    batch_size: 32
trainer:
  max_epochs: 30
