# A frozen transformer as the encoder, on three corpora.
#   mgcnn sweep transformer && mgcnn compare transformer --metrics test_accuracy test_f1 test_spearman test_map
seeds: [0, 1, 2]
grid:
  corpus:
    msrp: {configs: [msrp, encoder-transformer], settings: {data.root: "${MGCNN_DATA}/msrp"}}
    stsb: {configs: [stsb, encoder-transformer], settings: {data.root: "${MGCNN_DATA}/stsb"}}
    selqa:
      configs: [rank, encoder-transformer]
      settings:
        data.train: ${MGCNN_DATA}/selqa/train.tsv.gz
        data.val: ${MGCNN_DATA}/selqa/val.tsv.gz
        data.test: ${MGCNN_DATA}/selqa/test.tsv.gz
