import json
import tarfile
from pathlib import Path

import numpy as np
import pytest

from mgcnn import Matcher


@pytest.mark.parametrize("name", ["idioms", "granularities"])
def test_a_folder_scores_as_it_did(tmp_path, name):
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "v4" / "models.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    expected = json.loads((tmp_path / "expected.json").read_bytes())
    np.testing.assert_allclose(
        Matcher.load(tmp_path / name).score(expected["pairs"]), expected[name], atol=1e-4
    )
