"""Clause coherence, built from Reuters-21578 or from any other text."""

import numpy as np

from mgcnn.data.clauses.construction import NEIGHBOURS, Clauses, ClauseTask, answers
from mgcnn.data.groups import Groups
from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.errors import InputError

_REUTERS = "ucirvine/reuters21578"
_REUTERS_ARCHIVE = "data/reuters21578.tar.gz"


class Coherence(PairDataModule):
    """Given a sentence's first clause, pick its continuation among similar clauses.

    Args:
        root: The folder of Reuters-21578, or any other plain text. Without it, Reuters-21578 is downloaded.
        batch_size: Groups in a training batch of one process.
        negatives: Wrong continuations in a training group, drawn afresh each epoch.
        every_comma: Train on the training documents' sentences divided at any comma, not only on those of two
            clauses. Validation and test stay as they are.
        split_seed: Seeds the validation and test groups alone, so that all runs are measured alike.
        encoding: That of the text, such as cp1252, where it can't be told from its bytes.
    """

    def __init__(
        self,
        root: str | None = None,
        batch_size: int = 32,
        negatives: int = 4,
        every_comma: bool = False,
        split_seed: int = 0,
        encoding: str | None = None,
    ) -> None:
        if not 1 <= negatives <= NEIGHBOURS:
            raise InputError(f"`data.negatives` must be from 1 to {NEIGHBOURS}, not {negatives}.")
        super().__init__(
            "ranking", batch_size, split_seed=split_seed, max_group_size=1 + negatives, encoding=encoding
        )
        self.root = root
        self.negatives = negatives
        self.every_comma = every_comma

    def read_splits(self) -> dict[str, Pairs]:
        self._clauses = ClauseTask.build(
            self.root or _download_reuters(), self.split_seed, self.columns.encoding
        )
        if self.every_comma:
            self._clauses = self._clauses.with_every_comma()
        # Baselines and reports need training rows that stay put, so the split holds one draw.
        candidates = self._clauses.candidates(self.negatives, self.split_seed)
        self._true_rows = np.flatnonzero(answers(candidates["train"]))
        return {
            name: _as_pairs(clauses, candidates[name], self._clauses.source, name)
            for name, clauses in self._clauses.splits.items()
        }

    def training_groups(self, rng: np.random.Generator) -> Groups:
        candidates = self._clauses.draw_candidates(self.negatives, rng)
        size = candidates.shape[1]
        return Groups(
            a_rows=self._true_rows.repeat(size),
            b_rows=self._true_rows[candidates].ravel(),
            targets=answers(candidates).ravel().astype(np.float32),
            offsets=np.arange(0, candidates.size + 1, size),
        )


def _as_pairs(clauses: Clauses, candidates: np.ndarray, source: str, name: str) -> Pairs:
    sentences = np.arange(len(clauses)).repeat(candidates.shape[1]).tolist()
    return Pairs(
        text_a=[clauses.first[sentence] for sentence in sentences],
        text_b=[clauses.second[candidate] for candidate in candidates.flat],
        labels=["1" if is_true else "0" for is_true in answers(candidates).flat],
        groups=[f"{name}-{sentence}" for sentence in sentences],
        source=f"{source} ({name})",
    )


def _download_reuters() -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(_REUTERS, _REUTERS_ARCHIVE, repo_type="dataset")
    if isinstance(cached, str):
        return cached
    try:
        return hf_hub_download(_REUTERS, _REUTERS_ARCHIVE, repo_type="dataset")
    except Exception as error:  # the client's failures share no base class
        raise InputError(
            f"downloading {_REUTERS} from Hugging Face failed ({type(error).__name__}). To use a local copy "
            "of Reuters-21578, or any other text, name its folder as `data.root`."
        ) from error
