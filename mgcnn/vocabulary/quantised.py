"""The default encoder as int8 on ONNX Runtime, which has read a short list before torch has been imported.

Its rounding depends on a batch's other texts, so it only teaches a table, and never scores.
"""

import logging
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from mgcnn.cache import cached_folder
from mgcnn.devices import cpu_threads
from mgcnn.errors import explained
from mgcnn.vocabulary.model_files import download_failure
from mgcnn.vocabulary.spelling import spell_tokens
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER, Batch, Encoder, padded_batches

logger = logging.getLogger(__name__)

QUANTISED_ENCODER, REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = "onnx/model_quantized.onnx", "tokenizer.json"
_BATCH_TOKENS = 512


class QuantisedEncoder(Encoder):
    width, max_tokens = 384, 256

    def __init__(self) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        # A copy of our own, since the Hub's client takes longer to import than the model takes to load.
        folder = cached_folder("encoder", REVISION, _download)
        graph, tokenizer = (str(folder / Path(name).name) for name in _FILES)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = cpu_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def spelled_tokens(self) -> dict[str, int]:
        return spell_tokens(self._tokenizer.get_vocab())

    def frame(self) -> tuple[list[int], list[int]]:
        first, last = self._tokenizer.encode("").ids
        return [first], [last]

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]

    def states(self, ids: Sequence[Sequence[int]]) -> Iterator[Batch]:
        for rows, tokens, mask in padded_batches(ids, _BATCH_TOKENS, 0):
            inputs = {
                "input_ids": tokens,
                "attention_mask": mask.astype(np.int64),
                "token_type_ids": 0 * tokens,
            }
            yield rows, self._session.run(None, inputs)[0], mask

    def pooled(self, ids: Sequence[Sequence[int]]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, states, mask in self.states(ids):
            yield rows, (states * mask[..., None]).sum(axis=1)


def _download(folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    logger.info("Downloading %s, 23 MB.", QUANTISED_ENCODER)
    for name in _FILES:
        with explained(lambda error: download_failure(DEFAULT_ENCODER, error, "--vectors")):
            path = hf_hub_download(QUANTISED_ENCODER, name, revision=REVISION)
        shutil.copyfile(path, folder / Path(name).name)
