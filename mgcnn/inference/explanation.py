"""Reading a model's match matrix as words."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.inference.paired_passages import pair_passages
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network
from mgcnn.vocabulary.tokenizer import Tokenizer

MOST_TOKENS = 10_000  # the word matrix grows with the square
# Of equally good matches, such as a shared phrase and each of its words, the longest is reported.
_BONUS_A_WORD = 1e-3
_DECIMALS = 4  # strengths that agree so far are equally good, and then the earlier is reported


class Match(NamedTuple):
    """A phrase of each text. Spans are `start, end` in `Explanation.words_a` and `words_b`.

    Neighbouring matches that were made one have the granularity "joined", and the strength of the weakest.
    """

    phrase_a: str
    phrase_b: str
    span_a: tuple[int, int]
    span_b: tuple[int, int]
    granularity_a: str
    granularity_b: str
    strength: float


@dataclass(frozen=True)
class Explanation:
    """What matched. This is the head's evidence; it doesn't say how the head weighed it."""

    score: float
    label: str | int | None
    words_a: list[str]
    words_b: list[str]
    matches: list[Match]  # in the order of text A; no word is in two
    unmatched_a: list[str]
    unmatched_b: list[str]
    granularities: list[str]
    blurred: list[str]  # the granularities whose phrases can't be traced to words
    word_matrix: np.ndarray = field(repr=False, compare=False)  # [words of A, words of B]
    # [granularities of A, of B]: the mean of each phrase of A's best match
    granularity_matrix: np.ndarray = field(repr=False, compare=False)

    def __str__(self) -> str:
        verdict = f"score {self.score:.3f}" + ("" if self.label is None else f", label {self.label}")
        rows = [("strength", "text A", "text B", "granularity")] + [
            (f"{m.strength:.2f}", _cell(m.phrase_a), _cell(m.phrase_b), _both(m)) for m in self.matches
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines = [verdict, "", *(table if self.matches else ["Nothing matched."]), ""]
        for side, words in (("A", self.unmatched_a), ("B", self.unmatched_b)):
            lines.append(f"Unmatched in {side}: {' | '.join(words) or '(nothing)'}")
        if self.blurred:
            lines.append(
                f"Not listed: {', '.join(self.blurred)}. Their vectors mix words from all over a text."
            )
        return "\n".join(map(printable, lines))


def _cell(phrase: str) -> str:
    """A long copied run would stretch every row of the table."""
    return printable(phrase if len(phrase) <= 60 else f"{phrase[:30]} … {phrase[-27:]}")


def _both(match: Match) -> str:
    first, second = match.granularity_a, match.granularity_b
    return first if first == second else f"{first} to {second}"


class _Side:
    """One passage: its words, its phrase vectors, and the words behind each phrase."""

    def __init__(self, network: Network, tokenizer: Tokenizer, text: str, first_word: int) -> None:
        tokens = tokenizer.encode([text])
        length = len(tokens.ids)
        device = network.text.embedding.kinds.device
        phrases = network.text(Texts.gather(tokens.ids, tokens.offsets, np.array([0])).to(device))
        real = phrases.mask[0].cpu().numpy()
        self.vectors = phrases.vectors[:, real]
        self.levels = np.repeat(np.arange(len(phrases.sizes)), phrases.sizes)[real]
        self._text = text
        self._word_spans, self.word_of_token = tokenizer.words(text)
        self.words = [text[start:end] for start, end in self._word_spans]
        self.place = slice(first_word, first_word + len(self.words))  # among the whole text's words
        self._matched: list[tuple[int, int]] = []

        # What can be matched: every word, then the phrases that are made of whole words.
        first_tokens = np.unique(self.word_of_token, return_index=True)[1].tolist()
        spans = {row: (word, word + 1) for word, row in enumerate(first_tokens)}
        self.blurred: set[int] = set()
        starts = {*first_tokens, length}
        positions = np.concatenate([np.arange(size) for size in phrases.sizes])[real]
        for row, (level, position) in enumerate(zip(self.levels.tolist(), positions.tolist(), strict=True)):
            if not 0 < level < len(phrases.sizes) - 1:
                continue
            span = network.text.encoder.span(level - 1, position, length)
            if span is None:
                self.blurred.add(level)
            elif span[1] - span[0] > 1 and starts.issuperset(span):
                spans[row] = self.word_of_token[span[0]], self.word_of_token[span[1] - 1] + 1
        self.rows, self.spans = list(spans), list(spans.values())
        self.starts, self.ends = np.array(self.spans, dtype=int).reshape(-1, 2).T
        self.taken = np.zeros(len(self.spans), bool)  # the phrases with a word that is matched

    def words_in_pieces(self) -> np.ndarray:
        """The words of several tokens, which have no vector of their own."""
        return np.flatnonzero(np.bincount(self.word_of_token) > 1)

    def take(self, span: tuple[int, int]) -> None:
        self._matched.append(span)
        self.taken |= (self.starts < span[1]) & (span[0] < self.ends)

    def placed(self, span: tuple[int, int]) -> tuple[int, int]:
        return self.place.start + span[0], self.place.start + span[1]

    def phrase(self, span: tuple[int, int]) -> str:
        return self._text[self._word_spans[span[0]][0] : self._word_spans[span[1] - 1][1]]

    def unmatched(self) -> list[str]:
        edges = [0, *(edge for span in sorted(self._matched) for edge in span), len(self.words)]
        return [self.phrase(gap) for gap in zip(edges[::2], edges[1::2], strict=True) if gap[0] < gap[1]]


@torch.inference_mode()
def explain(
    network: Network, tokenizer: Tokenizer, text_a: str, text_b: str, *, score: float, label: str | int | None
) -> Explanation:
    if network.match is None:
        raise InputError("this model compares only whole texts, so it has no matches to explain.")
    passages = pair_passages(tokenizer, (text_a, text_b))
    if (longest := max(lengths.sum() for lengths in passages.lengths)) > MOST_TOKENS:
        raise InputError(f"a text has {longest:,} tokens. Explain a part of at most {MOST_TOKENS:,}.")
    sides_a, sides_b = _sides(network, tokenizer, passages.a), _sides(network, tokenizer, passages.b)
    names = ["word", *network.text.encoder.level_names(), "whole text"]
    word_matrix = np.zeros((sides_a[-1].place.stop, sides_b[-1].place.stop), np.float32)
    matches, by_granularity = [], []
    # The most alike passages have the first pick of each other's words.
    for i, j in passages.met[np.argsort(-passages.likeness, kind="stable")]:
        a, b = sides_a[i], sides_b[j]
        cells = network.match(a.vectors, b.vectors)
        matrix = cells.squash(cells.raw())[0].cpu().numpy()
        if network.granularities != "all":
            compared = a.levels[:, None] == b.levels
            matrix = matrix * (compared & (b.levels == 0) if network.granularities == "words" else compared)
        word_matrix[a.place, b.place] = words = _word_matrix(matrix, a, b)
        for match in _joined(_matches(matrix, words, a, b, names, network.match.matched_above), a, b):
            matches.append(match._replace(span_a=a.placed(match.span_a), span_b=b.placed(match.span_b)))
        by_granularity.append(_granularity_matrix(matrix, a, b, range(len(names))))
    return Explanation(
        score=score,
        label=label,
        words_a=[word for a in sides_a for word in a.words],
        words_b=[word for b in sides_b for word in b.words],
        matches=sorted(matches, key=lambda match: match.span_a),
        unmatched_a=[run for a in sides_a for run in a.unmatched()],
        unmatched_b=[run for b in sides_b for run in b.unmatched()],
        granularities=names,
        blurred=[names[level] for level in sorted(sides_a[0].blurred)],
        word_matrix=word_matrix,
        granularity_matrix=np.mean(by_granularity, axis=0),
    )


def _sides(network: Network, tokenizer: Tokenizer, passages: list[str]) -> list[_Side]:
    sides: list[_Side] = []
    for passage in passages:
        sides.append(_Side(network, tokenizer, passage, sides[-1].place.stop if sides else 0))
    return sides


def _granularity_matrix(matrix: np.ndarray, a: _Side, b: _Side, levels: range) -> list[list[float]]:
    return [[matrix[a.levels == i][:, b.levels == j].max(axis=1).mean() for j in levels] for i in levels]


def _word_matrix(matrix: np.ndarray, a: _Side, b: _Side) -> np.ndarray:
    """Two words match as well as their tokens do on average, each token with its best in the other word."""
    if not (a.words and b.words):
        return np.zeros((len(a.words), len(b.words)))

    def one_way(tokens: np.ndarray, own: list[int], other: list[int]) -> np.ndarray:
        own_starts, other_starts = (np.unique(words, return_index=True)[1] for words in (own, other))
        best = np.maximum.reduceat(tokens, other_starts, axis=1)
        return np.add.reduceat(best, own_starts, axis=0) / np.bincount(own)[:, None]

    tokens = matrix[: len(a.word_of_token), : len(b.word_of_token)]
    forwards = one_way(tokens, a.word_of_token, b.word_of_token)
    return (forwards + one_way(tokens.T, b.word_of_token, a.word_of_token).T) / 2


def _matches(
    matrix: np.ndarray, word_matrix: np.ndarray, a: _Side, b: _Side, names: list[str], least: float
) -> list[Match]:
    """The strongest matches of at least `least` that share no word, with each other or with earlier ones."""
    if not word_matrix.size:
        return []
    strengths = matrix[np.ix_(a.rows, b.rows)]
    strengths[a.words_in_pieces()] = strengths[:, b.words_in_pieces()] = -np.inf
    strengths[: len(a.words), : len(b.words)] = word_matrix
    merits = np.minimum.outer(a.ends - a.starts, b.ends - b.starts) * _BONUS_A_WORD
    merits = np.where(strengths >= least, merits + strengths.round(_DECIMALS), -np.inf)

    chosen: list[Match] = []
    while True:
        merits[a.taken] = merits[:, b.taken] = -np.inf
        i, j = divmod(int(merits.argmax()), len(b.rows))
        if merits[i, j] == -np.inf:
            return sorted(chosen, key=lambda match: match.span_a)
        span_a, span_b = a.spans[i], b.spans[j]
        levels = names[a.levels[a.rows[i]]], names[b.levels[b.rows[j]]]
        chosen.append(
            Match(a.phrase(span_a), b.phrase(span_b), span_a, span_b, *levels, float(strengths[i, j]))
        )
        a.take(span_a)
        b.take(span_b)


def _joined(matches: list[Match], a: _Side, b: _Side) -> list[Match]:
    """Matches that follow each other in both texts become one, unless that would hide what changed.

    So a copied run never takes in a reworded one, and a word against a phrase stands alone.
    """

    def kind(match: Match) -> str | None:
        first, second = a.words[slice(*match.span_a)], b.words[slice(*match.span_b)]
        if len(first) != len(second):
            return None
        return "copied" if " ".join(first).casefold() == " ".join(second).casefold() else "reworded"

    joined = matches[:1]
    for match in matches[1:]:
        last = joined[-1]
        follows = (last.span_a[1], last.span_b[1]) == (match.span_a[0], match.span_b[0])
        if follows and kind(last) and kind(last) == kind(match):
            span_a, span_b = (last.span_a[0], match.span_a[1]), (last.span_b[0], match.span_b[1])
            weakest = min(last.strength, match.strength)
            joined[-1] = Match(
                a.phrase(span_a), b.phrase(span_b), span_a, span_b, "joined", "joined", weakest
            )
        else:
            joined.append(match)
    return joined
