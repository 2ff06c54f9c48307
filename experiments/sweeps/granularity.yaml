# The paper's central experiment, for both models: which granularities are compared with which.
#   python -m benchmarks.phrases write phrases/
#   mgcnn sweep granularity && mgcnn compare granularity
seeds: [0, 1, 2]
grid:
  task:
    msrp-paper on MSRP: {configs: [msrp-paper], settings: {data.root: "${MGCNN_DATA}/msrp"}}
    msrp on MSRP: {configs: [msrp], settings: {data.root: "${MGCNN_DATA}/msrp"}}
    msrp-paper on phrases:
      configs: [msrp-paper]
      settings: {data: PairFiles, data.train: phrases/train.tsv, data.val: phrases/val.tsv, data.test: phrases/test.tsv}
    paraphrase on phrases:
      configs: [paraphrase]
      settings: {data.train: phrases/train.tsv, data.val: phrases/val.tsv, data.test: phrases/test.tsv, trainer.max_epochs: 3}
  model.granularities: [words, same, all]
