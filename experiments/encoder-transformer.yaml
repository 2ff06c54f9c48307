# Overlay: word vectors in context, from the frozen Hugging Face model that --vectors names.
#   mgcnn fit --config paraphrase --config encoder-transformer --data.train pairs.csv --output model/
model:
  init_args:
    transformer: true
    embedding_lr: 0
    dropout: 0  # it would lower every cosine in training, and not in scoring
