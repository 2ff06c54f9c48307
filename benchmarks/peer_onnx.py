"""A peer as int8 on ONNX Runtime. Scoring imports neither torch nor transformers, as in a deployment."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from mgcnn.cache import cached_folder

_INPUTS = ("input_ids", "attention_mask", "token_type_ids")
_BATCH_SIZE = 16


def quantised(key: str) -> Path:
    """A folder with the peer's fused and quantised graph, and its tokenizer."""
    return cached_folder("peers", (key, onnxruntime.__version__), lambda folder: _export(key, folder))


class QuantisedPeer:
    def __init__(self, key: str) -> None:
        folder, options = quantised(key), onnxruntime.SessionOptions()
        options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS", "0"))
        self._session = onnxruntime.InferenceSession(folder / "int8.onnx", options)
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()

    def score(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        encodings = self._tokenizer.encode_batch_fast(list(pairs))
        order, scores = np.argsort([len(encoding) for encoding in encodings]), np.empty(len(pairs))
        for rows in np.split(order, range(_BATCH_SIZE, len(order), _BATCH_SIZE)):
            inputs = np.zeros((3, len(rows), len(encodings[rows[-1]])), np.int64)
            for place, encoding in enumerate(encodings[row] for row in rows):
                inputs[:, place, : len(encoding)] = encoding.ids, encoding.attention_mask, encoding.type_ids
            scores[rows] = self._session.run(None, dict(zip(_INPUTS, inputs, strict=True)))[0][:, 0]
        return scores


def _export(key: str, folder: Path) -> None:
    import onnx
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers.optimizer import optimize_model

    from benchmarks.peers import Peer

    peer = Peer(key)
    peer.model.set_attn_implementation("eager")
    peer.tokenizer.save_pretrained(folder)
    example = peer.encode(["a short text", "one"], ["and another one", "two"]).inputs(np.arange(2))
    torch.onnx.export(
        peer.model.eval(),
        (),
        folder / "plain.onnx",
        kwargs={name: example[name] for name in _INPUTS},
        input_names=list(_INPUTS),
        dynamic_axes={name: {0: "pairs", 1: "tokens"} for name in _INPUTS},
        dynamo=False,  # ONNX Runtime's fusions look for this exporter's patterns
    )
    sizes = peer.model.config.num_attention_heads, peer.model.config.hidden_size
    optimize_model(str(folder / "plain.onnx"), "bert", *sizes).save_model_to_file(str(folder / "fused.onnx"))
    quantize_dynamic(
        folder / "fused.onnx",
        folder / "int8.onnx",
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
