from contextlib import nullcontext

import pytest

from mgcnn.kernels import training
from mgcnn.nn import fast


@pytest.fixture(params=["kernels", "definition"])
def either_path(request):
    training.attach()
    with fast.disabled() if request.param == "definition" else nullcontext():
        yield
