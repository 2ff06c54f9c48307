# The paper's pretraining, with nothing added: each word from its neighbours and the chunk vector.
#   mgcnn fit --config pretrain-paper --data.train texts/ --output encoder/
seed_everything: 0
experiment: pretrain-paper
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.PretrainingModule
  init_args:
    dim: 50
    vocab_size: 8000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4}
    context: window
    noise_words: 10
    lr: 3.0e-3
data:
  class_path: mgcnn.datamodules.PlainText
  init_args:
    batch_size: 128
trainer:
  max_epochs: 2
