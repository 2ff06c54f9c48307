import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from mgcnn import InputError, Matcher, nn
from mgcnn.cli import main
from mgcnn.inference.decision import Calibration
from mgcnn.inference.export import export_model
from mgcnn.inference.folder import save_model
from support.models import random_pairs, recommended_parts, save_tiny_model, shaken, some_idioms, tiny_model

pytest.importorskip("onnxscript")
pytest.importorskip("onnxruntime")

MANUAL = Path(__file__).parents[2] / "docs" / "using.md"
DRIVER = """
import sys
pairs = json.load(sys.stdin)
print(json.dumps([[float(score([pair])[0]) for pair in pairs], score(pairs).tolist()]))
assert "torch" not in sys.modules and "mgcnn" not in sys.modules
"""


@pytest.mark.parametrize(
    ("kind", "parts"),
    [
        ("binary", {"symmetric": True}),
        ("ranking", {"encoder": nn.GPCNN(3), "match": nn.IndirectSim(), "pooling": nn.GridPooling(20)}),
        ("similarity", recommended_parts(symmetric=True, prior=2.0, copies_match=True)),
        ("binary", {"encoder": nn.BiLSTM(), "granularities": "same"}),
        ("classes", recommended_parts(channels=[nn.ExactMatch(), nn.Association(4)], idioms=some_idioms())),
    ],
)
def test_the_manuals_example_scores_like_the_matcher_at_unseen_sizes(tmp_path, monkeypatch, kind, parts):
    model = tiny_model(kind, max_tokens=90, **parts)
    model.calibration = Calibration(scale=0.7, shift=0.2)
    shaken(model.network)
    save_model(model, tmp_path / "model")
    main(["export", str(tmp_path / "model"), "--output", str(tmp_path / "exported")])

    [example] = [
        code for code in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S) if "onnx" in code
    ]
    pairs = random_pairs(23)
    run = subprocess.run(
        [sys.executable, "-c", example + DRIVER],
        input=json.dumps(pairs),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    # The example cuts a long text, where a matcher reads it in passages.
    monkeypatch.setattr("mgcnn.inference.scorer.long_pair_logits", lambda _, pair, score: score([pair])[0])
    expected = Matcher.load(tmp_path / "model").score(pairs)
    assert expected.std() > 1e-3
    for scores in json.loads(run.stdout.splitlines()[-1]):
        np.testing.assert_allclose(scores, expected, atol=1e-4)


def test_a_graph_that_differs_at_other_lengths_is_refused(tmp_path):
    class LongTextsDiffer(nn.SentenceVectors):
        def forward(self, a, b):
            # Tracing sees only one side of such a branch.
            return super().forward(a, b) + (not torch.onnx.is_in_onnx_export() and a.ids.shape[1] > 90)

    model = tiny_model(**recommended_parts(match=None, pooling=None, channels=[LongTextsDiffer()]))
    with pytest.raises(InputError, match=r"97 and 54 tokens \(it scores differently"):
        export_model(model, tmp_path / "exported")
    assert not list(tmp_path.iterdir())


def test_export_never_replaces_other_files(tmp_path, capsys):
    model = save_tiny_model(tmp_path / "model")
    with pytest.raises(SystemExit, match="2"):
        main(["export", str(model), "--output", str(model)])
    assert "is not an mgcnn export" in capsys.readouterr().err
    assert Matcher.load(model).score([("a", "b")]).shape == (1,)
