"""Copies with a typo. Not in the paper."""

import torch
from torch import Tensor, nn

from mgcnn.nn.phrases import Phrases
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.typos import COLUMNS, EXACT, FRAGMENT, INITIAL, LETTERS, TYPO_SCALE, letter_table

# The other parts must still learn from typos, or they would reject more synonyms and second typos.
_SHARE_IN_TRAINING = 0.1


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
        is_typo = differ_by_a_typo(difference, a.lengths == b.lengths)
        if self.training:
            is_typo = is_typo & (torch.rand(is_typo.shape, device=is_typo.device) < _SHARE_IN_TRAINING)
        return TYPO_SCALE * self.weight * is_typo[:, None]


def differ_by_a_typo(difference: Tensor, equally_long: Tensor) -> Tensor:
    """[pairs], from the difference [pairs, COLUMNS] of the texts' summed rows.

    Letters may be swapped, and one may be added, dropped or replaced. A word must have fallen into other
    fragments or have lost a letter, so "Iran" and "Iraq" don't count, nor do words in another order. Neither
    do another number and a new first letter, as in "atypical". `equally_long` is of the texts' tokens.
    """
    letters = difference[:, :LETTERS]
    surplus = abs(letters.sum(1))
    # The left side is twice the larger of the two texts' counts of letters that the other lacks.
    one_slip = abs(letters).sum(1) + surplus <= 2
    same_rest = (difference[:, EXACT] == 0) & ((surplus == 0) | (difference[:, INITIAL] == 0))
    respelled = (difference[:, FRAGMENT] != 0) | ((surplus == 1) & equally_long)
    return one_slip & same_rest & respelled
