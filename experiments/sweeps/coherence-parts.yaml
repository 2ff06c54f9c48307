# The paper's parts and the other encoders on clause coherence: half an epoch each.
#   mgcnn sweep coherence-parts && mgcnn compare coherence-parts
configs: [coherence-plain]
settings:
  data.root: ${MGCNN_DATA}/reuters21578
  trainer.max_epochs: 1
  trainer.limit_train_batches: 0.5
seeds: [0, 1, 2]
grid:
  model:
    IndirectSim, phrase pooling:  # the config as it is
    DirectSim, phrase pooling: {settings: {model.match: DirectSim, model.pooling: PhrasePooling}}
    DirectSim, grid pooling: {settings: {model.match: DirectSim, model.pooling: GridPooling}}
    IndirectSim, grid pooling: {settings: {model.match: IndirectSim, model.pooling: GridPooling}}
    Concat, phrase pooling: {settings: {model.match: Concat, model.pooling: PhrasePooling}}
    Concat, grid pooling: {settings: {model.match: Concat, model.pooling: GridPooling}}
    L = 1: {settings: {model.encoder.blocks: 1}}
    L = 3: {settings: {model.encoder.blocks: 3}}
    L = 4: {settings: {model.encoder.blocks: 4}}
    1 mfCNN block: {settings: {model.head.blocks: 1}}
    3 mfCNN blocks: {settings: {model.head.blocks: 3}}
    LSTM phrases: {configs: [encoder-lstm]}
    BiLSTM phrases: {configs: [encoder-bilstm]}
    CNN phrases: {configs: [encoder-cnn]}
    TCN phrases: {configs: [encoder-tcn]}
    Siamese gpCNN: {configs: [siamese]}
    Siamese LSTM: {configs: [encoder-lstm, siamese]}
    Siamese BiLSTM: {configs: [encoder-bilstm, siamese]}
    Siamese CNN: {configs: [encoder-cnn, siamese]}
    Siamese TCN: {configs: [encoder-tcn, siamese]}
