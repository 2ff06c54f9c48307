# Overlay: one process on each GPU, with DistributedDataParallel.
#   mgcnn fit --config msrp-paper --config ddp --trainer.devices 2
trainer:
  devices: auto
  strategy:
    class_path: lightning.pytorch.strategies.DDPStrategy
    dict_kwargs:
      broadcast_buffers: false  # the starting vectors never change, and needn't be sent at every step
      gradient_as_bucket_view: true
