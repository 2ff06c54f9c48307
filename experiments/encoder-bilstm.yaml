# Overlay: a bidirectional LSTM as the encoder.
#   mgcnn fit --config msrp-plain --config encoder-bilstm
model:
  init_args:
    encoder:
      class_path: mgcnn.nn.BiLSTM
    encoder_lr: null  # it starts at random, so it must learn as fast as the rest
