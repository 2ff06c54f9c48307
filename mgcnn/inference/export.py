"""A model as ONNX, to be run without torch."""

import copy
import importlib.util
import json
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from mgcnn import acceleration
from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.files.folders import replace_folder, require_replaceable
from mgcnn.inference.folder import TOKENIZER, write_json
from mgcnn.inference.stored import TorchModel
from mgcnn.nn import LSTM, BiLSTM
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network

FORMAT_VERSION = 1
GRAPH, SETTINGS = "model.onnx", "export.json"
# Pairs, and the tokens of each side. The graph is traced at the first shape and checked at the others.
_TRACED, *_CHECKED = (3, 41, 29), (1, 1, 1), (1, 5, 6), (8, 2, 17), (8, 23, 23), (8, 97, 54)
_CURE = "Score it with mgcnn, or train with the parts of a bundled config."


class _Scoring(nn.Module):
    """The network with its calibration, as `decision` applies it."""

    def __init__(self, model: TorchModel) -> None:
        super().__init__()
        assert model.task is not None
        self.network, self.task, self.calibration = model.network, model.task, model.calibration

    def forward(self, ids_a: Tensor, ids_b: Tensor) -> tuple[Tensor, Tensor]:
        logits = self.network(*(Texts(ids, (ids != 0).sum(dim=1)) for ids in (ids_a, ids_b)))
        scaled = self.calibration.scale * logits
        if self.task.kind == "classes":
            return scaled.softmax(dim=1).amax(dim=1), logits
        if self.task.kind == "ranking":
            return logits[:, 0], logits
        low, high = (self.task.low, self.task.high) if self.task.kind == "similarity" else (0.0, 1.0)
        return low + (high - low) * (scaled[:, 0] + self.calibration.shift).sigmoid(), logits


class _OnnxLSTM(nn.Module):
    """ONNX's own operator. The exporter would fix the length of an `nn.LSTM` at the one that it traces."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.size = lstm.hidden_size
        # ONNX orders the gates as input, output, forget, cell.
        *matrices, first, second = (
            w.unflatten(0, (4, -1))[[0, 3, 1, 2]].flatten(0, 1) for w in lstm.parameters()
        )
        self.weights = nn.ParameterList(w.detach()[None] for w in (*matrices, torch.cat([first, second])))

    def forward(self, words: Tensor) -> tuple[Tensor, None]:
        states = torch.onnx.ops.symbolic(
            "LSTM",
            (words.transpose(0, 1), *self.weights),
            {"hidden_size": self.size},
            dtype=words.dtype,
            shape=(words.shape[1], 1, words.shape[0], self.size),
        )
        return states[:, 0].transpose(0, 1), None


def export_model(model: TorchModel, folder: Path) -> None:
    """Write the graph, the tokenizer and the settings that scoring needs: all of them, or nothing."""
    if not isinstance(model.network, Network) or model.task is None:
        raise InputError("a pretrained encoder scores nothing. Export a model trained from it with --init.")
    if model.network.text.transformer:
        raise InputError(
            "a model with a transformer can't be exported. Score it with mgcnn, or teach a fast model with "
            "`mgcnn fit --teacher` and export that."
        )
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise InputError("exporting needs two more packages: pip install onnx onnxscript")
    require_replaceable(folder, _own_files, "export", (SETTINGS, GRAPH, TOKENIZER))
    settings = {
        "format_version": FORMAT_VERSION,
        "task": model.task.kind,
        "labels": model.task.labels,
        "threshold": model.calibration.threshold,
        "max_tokens": model.tokenizer.max_tokens,
        "scripts": model.network.scripts,  # the graph can't apply Matcher's rule for other scripts
        "files": [GRAPH, TOKENIZER, SETTINGS],
    }
    scoring = _Scoring(model).eval()
    try:
        program = _trace(scoring)
    except torch.onnx.OnnxExporterError as error:
        reason = _brief(error.__cause__ or error)
        raise InputError(f"torch can't turn this model's parts into ONNX ({reason}). {_CURE}") from error

    def fill(draft: Path) -> None:
        program.save(draft / GRAPH, external_data=False)
        _check(draft / GRAPH, scoring, model.tokenizer.vocab_size)
        (draft / TOKENIZER).write_bytes(model.tokenizer.proto)
        write_json(draft / SETTINGS, settings)

    replace_folder(folder, fill)


def _trace(scoring: _Scoring) -> torch.onnx.ONNXProgram:
    scoring = copy.deepcopy(scoring)
    for encoder in scoring.modules():
        if isinstance(encoder, LSTM | BiLSTM):
            for name, child in encoder.named_children():
                if type(child) is nn.LSTM:
                    setattr(encoder, name, _OnnxLSTM(child))
    example = tuple(torch.full((_TRACED[0], tokens), 2) for tokens in _TRACED[1:])
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators it lacks
    with acceleration.disabled(), torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            scoring,
            example,
            dynamic_shapes=({0: "pairs", 1: "tokens_a"}, {0: "pairs", 1: "tokens_b"}),
            output_names=["score", "logits"],
            custom_translation_table={torch.ops.aten.sort.stable: _stable_sort},
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    return program


def _check(graph: Path, scoring: _Scoring, vocab_size: int) -> None:
    """Tracing can fix a length, or a branch that depends on one, and say nothing."""
    rng, session = np.random.default_rng(0), None
    for pairs, tokens_a, tokens_b in _CHECKED:
        ids = rng.integers(2, vocab_size, (2, pairs, max(tokens_a, tokens_b)))
        ids[1] = np.where(rng.random(ids[0].shape) < 0.6, ids[0], ids[1])
        ids[:, 1:] *= np.arange(ids.shape[2]) < rng.integers(ids.shape[2], size=(2, pairs - 1, 1))
        inputs = {"ids_a": ids[0, :, :tokens_a], "ids_b": ids[1, :, :tokens_b]}
        with acceleration.disabled(), torch.no_grad():
            expected = scoring(*map(torch.from_numpy, inputs.values()))[1].numpy()
        try:
            session = session or _session(graph)
            agrees = np.isclose(session.run(["logits"], inputs)[0], expected, rtol=1e-4, atol=1e-4).all(
                axis=1
            )
            # Rounding can break a near tie in k-max pooling the other way, so a rare pair may differ.
            problem = "" if agrees.mean() >= 0.75 else "it scores differently"
        except Exception as error:  # the runtimes' errors have no common class
            problem = _brief(error)
        if problem:
            raise InputError(
                f"nothing was exported, since the ONNX graph fails on texts of {tokens_a} and {tokens_b} "
                f"tokens ({problem}). {_CURE}"
            )


def _session(graph: Path) -> Any:
    if importlib.util.find_spec("onnxruntime") is None:
        from onnx.reference import ReferenceEvaluator

        return ReferenceEvaluator(str(graph))
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # a failure is reported once, by us
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _brief(error: BaseException) -> str:
    return printable(str(error).strip().partition("\n")[0][:200])


def _stable_sort(self: Any, stable: bool = True, dim: int = -1, descending: bool = False) -> Any:
    """The exporter lacks this one. ONNX's TopK is stable."""
    from onnxscript import opset18 as op

    size = op.Gather(op.Shape(self), op.Constant(value_ints=[dim]))
    return op.TopK(self, size, axis=dim, largest=descending, sorted=True)


def _own_files(folder: Path) -> list[str]:
    return json.loads((folder / SETTINGS).read_bytes())["files"]
