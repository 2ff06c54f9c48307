import json
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest

from mgcnn import InputError, Matcher
from mgcnn.inference.export import export_model
from mgcnn.inference.folder import load_model

V2 = Path(__file__).parents[1] / "fixtures" / "v2"
EXPECTED = json.loads((V2 / "expected.json").read_bytes())


@pytest.fixture
def models(tmp_path):
    with tarfile.open(V2 / "models.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.mark.parametrize("name", EXPECTED["scores"])
def test_a_folder_scores_as_it_did_and_so_do_its_copies(models, name):
    matcher = Matcher.load(models / name)
    matcher.save(models / "copy")
    for scorer in (matcher, Matcher.load(models / "copy"), pickle.loads(pickle.dumps(matcher))):
        np.testing.assert_allclose(scorer.score(EXPECTED["pairs"]), EXPECTED["scores"][name], atol=1e-4)


def test_a_transformer_explains_but_is_not_exported(models):
    assert Matcher.load(models / "transformer").explain("a dog", "the dog").words_b == ["the", "dog"]
    with pytest.raises(InputError, match="transformer can't be exported"):
        export_model(load_model(models / "transformer"), models / "exported")
