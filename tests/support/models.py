"""Tiny untrained models."""

import random
from functools import cache

import torch

from mgcnn import nn
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.inference.folder import save_model
from mgcnn.inference.stored import TorchModel
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network
from mgcnn.task import Task
from mgcnn.vocabulary.building import build_vocabulary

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


def tiny_network(vocabulary=None, *, outputs=1, symmetric=False, dim=8, idioms=(), **parts):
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
    network = Network(text=text, outputs=outputs, symmetric=symmetric, idioms=len(idioms), **parts)
    if idioms:
        text.idioms.fill(idioms)
    if network.typos:
        network.typos.spell((vocabulary or tiny_vocabulary()).tokenizer)
    return network.eval()


def tiny_model(kind="binary", max_tokens=512, **settings):
    vocabulary, task = tiny_vocabulary(max_tokens), TASKS[kind]
    return TorchModel(tiny_network(vocabulary, outputs=task.outputs, **settings), vocabulary.tokenizer, task)


def save_tiny_model(folder, kind="binary", **settings):
    save_model(tiny_model(kind, **settings), folder)
    return folder


def some_idioms():
    """Runs of tokens that `random_pairs` often holds, some overlapping, and one that repeats a token."""
    texts = tiny_vocabulary().tokenizer.encode([a for a, _ in random_pairs(12)])
    ids = texts.ids.tolist()
    return {*(tuple(ids[at : at + 2 + at % 2]) for at in range(0, 60, 3)), tuple(ids[1:3]), (ids[0], ids[0])}


def recommended_parts(**changes):
    return {
        "encoder": nn.PhraseSums(),
        "match": nn.Cosine(),
        "pooling": nn.AlignmentPooling(hidden=5),
        "channels": [nn.ExactMatch()],
        "head": nn.MLP(hidden=6),
        **changes,
    }


def shaken(network):
    """With no weight left at zero or one, where a mistake could hide."""
    with torch.no_grad():
        for name, weight in network.named_parameters():
            weight.add_(0.2 * torch.randn_like(weight))
            if name.endswith("delta"):
                weight[0] = 0
    return network


def random_texts(lengths, seed=0, vocab_size=290, width=None):
    """Texts over so few tokens that they share many."""
    generator = torch.Generator().manual_seed(seed)
    lengths = torch.tensor(lengths)
    shape = len(lengths), width or max(1, int(lengths.max()))
    ids = torch.randint(vocab_size - 12, vocab_size, shape, generator=generator)
    return Texts(ids * (torch.arange(shape[1]) < lengths[:, None]), lengths)


def random_pairs(count, seed=0, longest=40):
    """Pairs of strings of every length from empty on, with shared runs, numbers and an unseen script."""
    rng = random.Random(seed)
    words = [*" ".join(SENTENCES).split(), "2.5", "1,700", "港口"]
    pairs = [("", ""), ("", "road"), ("a", "a"), (SENTENCES[0], "")]
    while len(pairs) < count:
        a = rng.choices(words, k=rng.randint(1, rng.choice([3, longest])))
        b = rng.choices(words, k=rng.randint(0, 8)) + a[rng.randrange(len(a)) :]
        pairs.append((" ".join(a), " ".join(b)))
    return pairs
