# A small bundled sample of paraphrases, with no download.
#   mgcnn fit --config quickstart --output model/
seed_everything: 0
experiment: quickstart
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 50
    vocab_size: 1000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4}
    match:
      class_path: mgcnn.nn.DirectSim
    pooling:
      class_path: mgcnn.nn.PhrasePooling
      init_args: {size: 20}
    head:
      class_path: mgcnn.nn.MFCNN
    lr: 1.0e-3
data:
  class_path: mgcnn.datamodules.Quickstart
trainer:
  max_epochs: 10
