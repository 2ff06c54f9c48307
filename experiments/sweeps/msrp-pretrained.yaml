# What pretraining on newswire is worth on MSRP. Run the sweep `pretraining` first.
#   mgcnn sweep msrp-pretrained && mgcnn compare msrp-pretrained
configs: [msrp-paper]
settings:
  data.root: ${MGCNN_DATA}/msrp
seeds: [0, 1, 2]
grid:
  start:
    no pretraining:
    pretrain: {settings: {init: encoders/reuters}}
    pretrain-paper: {settings: {init: encoders/reuters-paper}}
