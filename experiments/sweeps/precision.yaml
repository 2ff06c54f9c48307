# Mixed precision against float32, on MSRP.
#   mgcnn sweep precision && mgcnn compare precision
settings:
  data.root: ${MGCNN_DATA}/msrp
seeds: [0, 1, 2]
grid:
  model:
    msrp-plain: {configs: [msrp-plain]}
    msrp: {configs: [msrp]}
  precision:
    fp32:
    bf16: {configs: [bf16]}
