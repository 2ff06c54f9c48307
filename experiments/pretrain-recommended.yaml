# Pretrains the recommended configs' encoder on plain text, for --init.
#   mgcnn fit --config pretrain-recommended --data.train texts/ --output encoder/
seed_everything: 0
experiment: pretrain-recommended
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.PretrainingModule
  init_args:
    dim: 192
    vocab_size: 16000
    encoder:
      class_path: mgcnn.nn.PhraseSums
    context: sentence
    noise_words: 10
    lr: 3.0e-3
    embedding_lr: 0.025
    weight_decay: 0.1  # keeps what the starting vectors know
    schedule: linear
    shrinkage: 1000  # with directions, drops what words learned by heart
    directions: 48
data:
  class_path: mgcnn.datamodules.PlainText
  init_args:
    batch_size: 128
trainer:
  max_epochs: 2
