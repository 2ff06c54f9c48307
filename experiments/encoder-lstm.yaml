# Overlay: an LSTM as the encoder.
#   mgcnn fit --config msrp-plain --config encoder-lstm
model:
  init_args:
    encoder:
      class_path: mgcnn.nn.LSTM
    encoder_lr: null  # it starts at random, so it must learn as fast as the rest
