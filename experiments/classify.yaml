# For your own pairs in two or more classes, where the order of the two texts matters.
#   mgcnn fit --config classify --data.train pairs.csv --output model/
seed_everything: 0
experiment: classify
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
    few_labels: 1000
data:
  class_path: mgcnn.datamodules.PairFiles
  init_args:
    task: classes
    batch_size: 64
trainer:
  max_epochs: 30
