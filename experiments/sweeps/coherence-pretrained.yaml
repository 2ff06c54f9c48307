# What pretraining is worth on clause coherence, in a fifth of an epoch. Run the sweep `pretraining` first.
#   mgcnn sweep coherence-pretrained && mgcnn compare coherence-pretrained
configs: [coherence-paper]
settings:
  data.root: ${MGCNN_DATA}/reuters21578
  trainer.max_epochs: 1
  trainer.limit_train_batches: 0.2
seeds: [0, 1, 2]
grid:
  start:
    no pretraining:
    pretrain: {settings: {init: encoders/reuters}}
    pretrain-paper: {settings: {init: encoders/reuters-paper}}
    random vectors, no pretraining: {settings: {vectors: null}}
    random vectors, pretrain: {settings: {init: encoders/reuters-no-vectors}}
