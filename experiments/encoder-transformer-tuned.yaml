# Overlay: as encoder-transformer, but the transformer is trained too. It is meant for a GPU.
#   mgcnn fit --config paraphrase --config encoder-transformer-tuned --data.train pairs.csv --output model/
model:
  init_args:
    transformer: true
    embedding_lr: 5.0e-5
    dropout: 0
    schedule: linear
trainer:
  max_epochs: 5
