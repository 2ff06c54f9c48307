# What pretraining is worth on clause coherence, in half an epoch. Run the sweep `pretraining` first.
#   mgcnn sweep coherence-pretrained && mgcnn compare coherence-pretrained
configs: [coherence-paper]
settings:
  data.root: ${MGCNN_DATA}/reuters21578
  trainer.max_epochs: 1
  trainer.limit_train_batches: 0.5
grid:
  start:
    no pretraining:
    reuters, fine-tuned: {settings: {init: encoders/reuters}}
    reuters, frozen: {settings: {init: encoders/reuters, model.freeze_encoder: true}}
    reuters-4-passes, fine-tuned: {settings: {init: encoders/reuters-4-passes}}
    reuters-4-passes, frozen: {settings: {init: encoders/reuters-4-passes, model.freeze_encoder: true}}
    reuters-fixed-words, fine-tuned: {settings: {init: encoders/reuters-fixed-words}}
    reuters-fixed-words, frozen: {settings: {init: encoders/reuters-fixed-words, model.freeze_encoder: true}}
