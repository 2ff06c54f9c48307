# Overlay: a CNN with filters of several widths as the encoder.
#   mgcnn fit --config msrp-plain --config encoder-cnn
model:
  init_args:
    encoder:
      class_path: mgcnn.nn.CNN
      init_args: {widths: [2, 3, 4]}
    encoder_lr: null  # it starts at random, so it must learn as fast as the rest
