# What pretraining is worth on MSRP. Run the sweep `pretraining` first.
#   mgcnn sweep msrp-pretrained && mgcnn compare msrp-pretrained
configs: [msrp-paper]
settings:
  data.root: ${MGCNN_DATA}/msrp
seeds: [0, 1, 2]
grid:
  start:
    no pretraining:
    no pretraining, no vectors: {settings: {vectors: null}}
    reuters, fine-tuned: {settings: {init: encoders/reuters}}
    reuters, frozen: {settings: {init: encoders/reuters, model.freeze_encoder: true}}
    wikipedia, fine-tuned: {settings: {init: encoders/wikipedia}}
    wikipedia, frozen: {settings: {init: encoders/wikipedia, model.freeze_encoder: true}}
    reuters-4-passes, fine-tuned: {settings: {init: encoders/reuters-4-passes}}
    reuters-4-passes, frozen: {settings: {init: encoders/reuters-4-passes, model.freeze_encoder: true}}
    reuters-hidden-target, fine-tuned: {settings: {init: encoders/reuters-hidden-target}}
    reuters-hidden-target, frozen: {settings: {init: encoders/reuters-hidden-target, model.freeze_encoder: true}}
    wikipedia-no-vectors, fine-tuned: {settings: {init: encoders/wikipedia-no-vectors}}
    wikipedia-no-vectors, frozen: {settings: {init: encoders/wikipedia-no-vectors, model.freeze_encoder: true}}
    reuters-fixed-words, fine-tuned: {settings: {init: encoders/reuters-fixed-words}}
    reuters-fixed-words, frozen: {settings: {init: encoders/reuters-fixed-words, model.freeze_encoder: true}}
