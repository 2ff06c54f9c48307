# The paper's MultiGranCNN on clause coherence, built from Reuters-21578.
#   mgcnn fit --config coherence-paper --output model/
seed_everything: 0
experiment: coherence-paper
vectors: sentence-transformers/all-MiniLM-L6-v2
model:
  class_path: mgcnn.training.MatchingModule
  init_args:
    dim: 50
    vocab_size: 8000
    encoder:
      class_path: mgcnn.nn.GPCNN
      init_args: {blocks: 2, width: 5, alpha: 4, sums: 1.0}
    match:
      class_path: mgcnn.nn.IndirectSim
    pooling:
      class_path: mgcnn.nn.PhrasePooling
      init_args: {size: 20}
    head:
      class_path: mgcnn.nn.MFCNN
    lr: 1.0e-3
    embedding_lr: 4.0e-3
    average: 0.2
    ranking_loss: hinge
data:
  class_path: mgcnn.datamodules.Coherence
  init_args:
    batch_size: 48
    negatives: 2
    every_comma: true
trainer:
  max_epochs: 3
