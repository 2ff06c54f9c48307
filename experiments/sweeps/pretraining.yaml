# Pretrains the encoders that msrp-pretrained and coherence-pretrained start from.
#   mgcnn clauses $MGCNN_DATA/reuters21578 --output clauses/
#   mgcnn sweep pretraining && mgcnn compare pretraining
configs: [pretrain]
settings:
  data.train: ${MGCNN_DATA}/wikipedia
  trainer.max_epochs: 1
  output: encoders/${encoder}
grid:
  encoder:
    reuters: {settings: {data.train: clauses/train.txt}}
    wikipedia:
    wikipedia-hidden-target: {settings: {model.hide_target: true}}
    wikipedia-no-vectors: {settings: {vectors: null}}
    wikipedia-3-passes: {settings: {trainer.max_epochs: 3}}
