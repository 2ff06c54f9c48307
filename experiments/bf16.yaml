# Overlay: mixed precision in bfloat16.
#   mgcnn fit --config msrp-paper --config bf16
trainer:
  precision: bf16-mixed
