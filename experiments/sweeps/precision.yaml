# Mixed precision against float32, on MSRP.
#   mgcnn sweep precision && mgcnn compare precision
settings:
  data.root: ${MGCNN_DATA}/msrp
seeds: [0, 1, 2]
grid:
  model:
    msrp-paper: {configs: [msrp-paper]}
    msrp: {configs: [msrp]}
  precision:
    fp32:
    bf16: {configs: [bf16]}
