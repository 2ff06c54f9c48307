# Pretrains the encoders that msrp-pretrained and coherence-pretrained start from.
#   mgcnn clauses $MGCNN_DATA/reuters21578 --output clauses/
#   mgcnn sweep pretraining && mgcnn compare pretraining
settings:
  data.train: clauses/train.txt
  output: encoders/${encoder}
grid:
  encoder:
    reuters: {configs: [pretrain]}
    reuters-no-vectors: {configs: [pretrain], settings: {vectors: null}}
    reuters-paper: {configs: [pretrain-paper]}
    reuters-recommended: {configs: [pretrain-recommended]}
