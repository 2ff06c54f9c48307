# What pretraining is worth on clause coherence at full length. Run the sweep `pretraining` first.
#   mgcnn sweep coherence-pretrained-full && mgcnn compare coherence-pretrained-full
settings:
  data.root: ${MGCNN_DATA}/reuters21578
grid:
  start:
    coherence: {configs: [coherence]}
    coherence, pretrain-recommended: {configs: [coherence], settings: {init: encoders/reuters-recommended}}
    coherence-paper: {configs: [coherence-paper]}
    coherence-paper, pretrain: {configs: [coherence-paper], settings: {init: encoders/reuters}}
    coherence-plain: {configs: [coherence-plain]}
    coherence-plain, pretrain-paper: {configs: [coherence-plain], settings: {init: encoders/reuters-paper}}
