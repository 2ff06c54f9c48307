"""Tiny untrained models."""

from functools import cache

import torch

from mgcnn import nn
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.inference.folder import SavedModel, save_model
from mgcnn.nn.network import Network
from mgcnn.text.task import Task
from mgcnn.text.vocabulary import build_vocabulary

SENTENCES = [
    "The ferry leaves the harbour at 7 each morning.",
    "Every morning at seven, the boat sails from the harbour.",
    "Heavy rain closed the mountain road for two days.",
    "The road over the mountain was shut by the rain.",
    "Bread keeps longer in a cool, dry place.",
    "The museum does not open on Mondays.",
]
TASKS = {
    "binary": Task("binary", ("0", "1")),
    "classes": Task("classes", ("contradiction", "entailment", "neutral")),
    "ranking": Task("ranking"),
    "similarity": Task("similarity", low=0.0, high=5.0),
}


@cache
def tiny_vocabulary(max_tokens=512):
    return build_vocabulary(
        lambda: SENTENCES * 3, "tiny", size=400, max_tokens=max_tokens, vectors=None, dim=8
    )


def tiny_network(vocabulary=None, *, outputs=1, symmetric=False, dim=8, **parts):
    """The paper's model, but for the parts given."""
    parts = {
        "encoder": nn.GPCNN(),
        "match": nn.DirectSim(),
        "pooling": nn.PhrasePooling(size=6),
        "channels": [],
        "head": nn.MFCNN(channels=3, hidden=5),
        **parts,
    }
    torch.manual_seed(0)
    text = new_text_encoder(
        vocabulary or tiny_vocabulary(), dim=dim, encoder=parts.pop("encoder"), dropout=0.0
    )
    return Network(text=text, outputs=outputs, symmetric=symmetric, **parts).eval()


def tiny_model(kind="binary", max_tokens=512, **settings):
    vocabulary, task = tiny_vocabulary(max_tokens), TASKS[kind]
    return SavedModel(tiny_network(vocabulary, outputs=task.outputs, **settings), vocabulary.tokenizer, task)


def save_tiny_model(folder, kind="binary", **settings):
    save_model(tiny_model(kind, **settings), folder)
    return folder
