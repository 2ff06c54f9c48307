"""The model's parts, in plain PyTorch: tensors in, tensors out."""

from mgcnn.nn import fast as fast  # so that `import mgcnn.nn` is enough for `mgcnn.nn.fast.disabled()`
from mgcnn.nn.alignment import AlignmentPooling
from mgcnn.nn.association import Association
from mgcnn.nn.channels import Channel, SentenceVectors
from mgcnn.nn.encoders.base import Encoder
from mgcnn.nn.encoders.cnn import CNN
from mgcnn.nn.encoders.gpcnn import GPCNN
from mgcnn.nn.encoders.recurrent import LSTM, BiLSTM
from mgcnn.nn.encoders.sums import PhraseSums
from mgcnn.nn.encoders.tcn import TCN
from mgcnn.nn.exact import ExactMatch
from mgcnn.nn.heads import MFCNN, MLP, Head
from mgcnn.nn.match import Concat, Cosine, DirectSim, IndirectSim, MatchFeatures, MatchMatrix
from mgcnn.nn.phrases import Phrases
from mgcnn.nn.pooling import GridPooling, PhrasePooling, Pooling

__all__ = [
    "CNN",
    "GPCNN",
    "LSTM",
    "MFCNN",
    "MLP",
    "TCN",
    "AlignmentPooling",
    "Association",
    "BiLSTM",
    "Channel",
    "Concat",
    "Cosine",
    "DirectSim",
    "Encoder",
    "ExactMatch",
    "GridPooling",
    "Head",
    "IndirectSim",
    "MatchFeatures",
    "MatchMatrix",
    "PhrasePooling",
    "PhraseSums",
    "Phrases",
    "Pooling",
    "SentenceVectors",
]
