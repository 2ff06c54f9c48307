# Pretrains the encoders that msrp-pretrained and coherence-pretrained start from.
#   mgcnn clauses $MGCNN_DATA/reuters21578 --output clauses/
#   mgcnn sweep pretraining && mgcnn compare pretraining
configs: [pretrain]
settings:
  data.train: clauses/train.txt
  trainer.max_epochs: 1
  output: encoders/${encoder}
grid:
  encoder:
    reuters:
    reuters-4-passes: {settings: {trainer.max_epochs: 4}}
    reuters-hidden-target: {settings: {model.hide_target: true}}
    reuters-fixed-words: {settings: {model.embedding_lr: 0}}
    wikipedia: {settings: {data.train: "${MGCNN_DATA}/wikipedia"}}
    wikipedia-no-vectors: {settings: {data.train: "${MGCNN_DATA}/wikipedia", vectors: null}}
