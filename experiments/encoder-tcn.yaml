# Overlay: a temporal convolutional network as the encoder.
#   mgcnn fit --config msrp-plain --config encoder-tcn
model:
  init_args:
    encoder:
      class_path: mgcnn.nn.TCN
      init_args: {blocks: 3, width: 3}
    encoder_lr: null  # it starts at random, so it must learn as fast as the rest
