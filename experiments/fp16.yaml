# Overlay: mixed precision in float16, for GPUs without bfloat16.
#   mgcnn fit --config msrp-paper --config fp16
trainer:
  precision: 16-mixed
