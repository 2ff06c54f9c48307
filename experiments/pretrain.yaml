# Pretrains the paper's encoder on plain text, for --init: it learns which words occur together.
#   mgcnn fit --config pretrain --data.train texts/ --output encoder/
seed_everything: 0
experiment: pretrain
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.PretrainingModule
  init_args:
    dim: 50
    vocab_size: 16000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4, sums: 1.0}
    context: sentence
    noise_words: 10
    lr: 3.0e-3
    embedding_lr: 0.05
    weight_decay: 0.1  # keeps what the starting vectors know
    schedule: linear
data:
  class_path: mgcnn.datamodules.PlainText
  init_args:
    batch_size: 128
trainer:
  max_epochs: 2
