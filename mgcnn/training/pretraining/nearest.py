"""The nearest words of a few words, by which a person can judge a pretraining run."""

import numpy as np
import torch
from sentencepiece import SentencePieceProcessor
from torch import Tensor
from torch.nn import functional as F

from mgcnn.nn.embedding import TokenEmbedding
from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer

_SHOWN, _NEAREST = 16, 8
_COMMONEST = 4000  # the words that may be shown


@torch.no_grad()
def nearest_words(embedding: TokenEmbedding, tokenizer: Tokenizer, frequency: Tensor) -> str:
    """Words from common to rare, each with its nearest by cosine before pretraining and now."""
    ids = frequency.argsort(descending=True, stable=True).tolist()
    pieces = SentencePieceProcessor(model_proto=tokenizer.proto).id_to_piece(ids)
    words = [(at, piece[1:]) for at, piece in zip(ids, pieces, strict=True) if _is_word(piece)][:_COMMONEST]
    if len(words) < 2:
        return "The vocabulary has too few whole words to compare.\n"
    rows = torch.tensor([at for at, _ in words], device=frequency.device)
    tables = {"before": embedding.start[rows], "now": embedding(rows)}
    lines = []
    # From the first hundredth on, since the very commonest words have no subject.
    for shown in np.unique(np.geomspace(1 + len(words) / 100, len(words) / 2, _SHOWN).astype(int)):
        lines.append(words[shown][1])
        for name, table in tables.items():
            order = F.cosine_similarity(table, table[shown, None]).argsort(descending=True).tolist()
            nearest = [words[other][1] for other in order[: _NEAREST + 1] if other != shown]
            lines.append(f"  {name + ':':8}{', '.join(nearest[:_NEAREST])}")
    return "\n".join([*lines, ""])


def _is_word(piece: str) -> bool:
    return piece.startswith(WORD_START) and piece[1:2].isalpha()
