# What pretraining is worth on clause coherence: one epoch and one seed each. Run the sweep `pretraining` first.
#   mgcnn sweep coherence-pretrained && mgcnn compare coherence-pretrained
configs: [coherence-paper]
settings:
  data.root: ${MGCNN_DATA}/reuters21578
  trainer.max_epochs: 1
grid:
  start:
    no pretraining:
    reuters, fine-tuned: {settings: {init: encoders/reuters}}
    reuters, frozen: {settings: {init: encoders/reuters, model.freeze_encoder: true}}
    wikipedia-hidden-target, fine-tuned: {settings: {init: encoders/wikipedia-hidden-target}}
    wikipedia-hidden-target, frozen: {settings: {init: encoders/wikipedia-hidden-target, model.freeze_encoder: true}}
