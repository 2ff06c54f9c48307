"""A model as ONNX, to be run without torch."""

import importlib.util
import json
import logging
import warnings
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.files.folders import replace_folder, require_replaceable
from mgcnn.inference.folder import TOKENIZER, SavedModel, write_json
from mgcnn.nn import fast
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network

FORMAT_VERSION = 1
GRAPH, SETTINGS = "model.onnx", "export.json"


class _Scoring(nn.Module):
    """The network with its calibration, as `decision` applies it."""

    def __init__(self, model: SavedModel) -> None:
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


def export_model(model: SavedModel, folder: Path) -> None:
    """Write the graph, the tokenizer and the settings that scoring needs: all of them, or nothing."""
    if not isinstance(model.network, Network) or model.task is None:
        raise InputError("a pretrained encoder scores nothing. Export a model trained from it with --init.")
    if not all(map(importlib.util.find_spec, ("onnx", "onnxscript"))):
        raise InputError("exporting needs two more packages: pip install onnx onnxscript")
    require_replaceable(folder, _own_files, "export")
    settings = {
        "format_version": FORMAT_VERSION,
        "task": model.task.kind,
        "labels": model.task.labels,
        "threshold": model.calibration.threshold,
        "max_tokens": model.tokenizer.max_tokens,
        "files": [GRAPH, TOKENIZER, SETTINGS],
    }
    try:
        program = _trace(_Scoring(model).eval())
    except torch.onnx.OnnxExporterError as error:
        reason = printable(str(error.__cause__ or error).strip().partition("\n")[0][:200])
        raise InputError(
            f"torch can't turn this model's parts into ONNX ({reason}). "
            "Score it with mgcnn, or train with the parts of a bundled config."
        ) from error

    def fill(draft: Path) -> None:
        program.save(draft / GRAPH, external_data=False)
        (draft / TOKENIZER).write_bytes(model.tokenizer.proto)
        write_json(draft / SETTINGS, settings)

    replace_folder(folder, fill)


def _trace(scoring: _Scoring) -> torch.onnx.ONNXProgram:
    example = torch.full((3, 41), 2), torch.full((3, 29), 2)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists the torchvision operators it lacks
    with fast.disabled(), torch.no_grad(), warnings.catch_warnings():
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


def _stable_sort(self: Any, stable: bool = True, dim: int = -1, descending: bool = False) -> Any:
    """The exporter lacks this one. ONNX's TopK is stable."""
    from onnxscript import opset18 as op

    size = op.Gather(op.Shape(self), op.Constant(value_ints=[dim]))
    return op.TopK(self, size, axis=dim, largest=descending, sorted=True)


def _own_files(folder: Path) -> list[str]:
    return json.loads((folder / SETTINGS).read_bytes())["files"]
