# For your own yes/no pairs, where the order of the two texts doesn't matter.
#   mgcnn fit --config paraphrase --data.train pairs.csv --output model/
seed_everything: 0
experiment: paraphrase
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
    embedding_lr: 5.0e-4
    weight_decay: 0.05
    average: 1.0
    few_labels: 1000
    copies_match: true
    phrase_pull: 10.0
    idioms: true
data:
  class_path: mgcnn.datamodules.PairFiles
  init_args:
    task: binary
    batch_size: 64
    small_changes: true
trainer:
  max_epochs: 30
