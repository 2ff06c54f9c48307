# The paper's MultiGranCNN on the Microsoft Research Paraphrase Corpus.
#   mgcnn fit --config msrp-paper --output model/
seed_everything: 0
experiment: msrp-paper
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 50
    vocab_size: 8000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4, sums: 0.4}
    match:
      class_path: mgcnn.nn.DirectSim
    pooling:
      class_path: mgcnn.nn.PhrasePooling
      init_args: {size: 14}
    head:
      class_path: mgcnn.nn.MFCNN
      init_args: {blocks: 1, filters: [3], dropout: 0.3}
    symmetric: true
    lr: 1.0e-2
    encoder_lr: 2.0e-4  # so few pairs would overfit the filters
    embedding_lr: 0.3
    embedding_eps: 3.0e-3  # and the rare words
    phrase_pull: 1.0
    average: 0.3
data:
  class_path: mgcnn.datamodules.MSRP
  init_args:
    batch_size: 256
trainer:
  max_epochs: 20
