# The recommended configs on five corpora.
#   python -m benchmarks.corpora paws/
#   mgcnn sweep recommended && mgcnn compare recommended --metrics test_accuracy test_f1 test_spearman test_p_at_1
seeds: [0, 1, 2]
grid:
  corpus:
    msrp: {configs: [msrp], settings: {data.root: "${MGCNN_DATA}/msrp"}}
    sick: {configs: [sick], settings: {data.root: "${MGCNN_DATA}/sick"}}
    stsb: {configs: [stsb], settings: {data.root: "${MGCNN_DATA}/stsb"}}
    paws:
      configs: [paraphrase]
      settings: {data.train: paws/train.tsv, data.val: paws/val.tsv, data.test: paws/test.tsv, data.small_changes: false}
    coherence: {configs: [coherence], settings: {data.root: "${MGCNN_DATA}/reuters21578"}}
