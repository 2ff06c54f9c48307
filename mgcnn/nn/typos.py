"""Copies with a typo. Not in the paper."""

import torch
from torch import Tensor, nn

from mgcnn.nn.phrases import Phrases
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.typos import COLUMNS, TYPO_SCALE, differ_by_a_typo, letter_table


class Typos(nn.Module):
    """Adds a learned amount to the logit of two texts that differ by a typo.

    A mistyped word falls into other tokens, so to the other parts it looks like any other word.
    """

    letters: Tensor

    def __init__(self, vocab_size: int) -> None:
        super().__init__()
        self.register_buffer("letters", torch.zeros(vocab_size, COLUMNS, dtype=torch.uint8))
        self.weight = nn.Parameter(torch.full((1,), 0.5))

    def spell(self, tokenizer: Tokenizer) -> None:
        """Fill in the tokens' letters. A new network needs this once, and its weights then hold them."""
        self.letters.copy_(torch.from_numpy(letter_table(tokenizer)))

    def forward(self, a: Phrases, b: Phrases) -> Tensor:
        """-> [pairs, 1]"""
        difference = self.letters[a.ids].long().sum(dim=1) - self.letters[b.ids].long().sum(dim=1)
        return TYPO_SCALE * self.weight * differ_by_a_typo(difference, a.lengths == b.lengths)[:, None]
