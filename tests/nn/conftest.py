from contextlib import nullcontext

import pytest

from mgcnn.nn import fast


@pytest.fixture(params=["kernels", "definition"])
def either_path(request):
    with fast.disabled() if request.param == "definition" else nullcontext():
        yield
