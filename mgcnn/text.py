"""Released import paths that a subclass of a datamodule needs. The code is in the modules named here."""

import sys

from mgcnn import task
from mgcnn.data import pairs
from mgcnn.vocabulary import tokenizer

sys.modules.update({f"{__name__}.pairs": pairs, f"{__name__}.task": task, f"{__name__}.tokenizer": tokenizer})
