"""LightningDataModules: each is named in a config by `class_path: mgcnn.datamodules.NAME`."""

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.corpora.coherence import Coherence
from mgcnn.datamodules.corpora.msrp import MSRP
from mgcnn.datamodules.corpora.quickstart import Quickstart
from mgcnn.datamodules.corpora.sick import SICK
from mgcnn.datamodules.corpora.stsb import STSB
from mgcnn.datamodules.pair_files import PairFiles
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.datamodules.plain_text.module import PlainText

__all__ = [
    "MSRP",
    "SICK",
    "STSB",
    "Coherence",
    "PairDataModule",
    "PairFiles",
    "Pairs",
    "PlainText",
    "Quickstart",
    "TextDataModule",
]
