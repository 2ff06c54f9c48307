# The recommended model with one thing taken away at a time: one seed, and at most five epochs.
#   mgcnn sweep ablation && mgcnn compare ablation --metrics val_loss val_accuracy val_spearman
settings:
  trainer.max_epochs: 5
grid:
  corpus:
    msrp: {configs: [msrp], settings: {data.root: "${MGCNN_DATA}/msrp"}}
    sick: {configs: [sick], settings: {data.root: "${MGCNN_DATA}/sick"}}
    stsb: {configs: [stsb], settings: {data.root: "${MGCNN_DATA}/stsb"}}
  change:
    nothing:
    words only: {settings: {model.encoder.longest: 1}}
    no exact matches or channels: {settings: {model.pooling.exact: false, model.channels: []}}
    no Association: {settings: {model.channels: [{class_path: mgcnn.nn.ExactMatch}]}}
    no content of unmatched words: {settings: {model.pooling.content: false}}
    64 dimensions: {settings: {model.dim: 64}}
    learned pieces only: {settings: {model.borrow_vocabulary: false}}
    no starting vectors: {settings: {vectors: null}}
