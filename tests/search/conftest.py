import pytest

from mgcnn import Index
from support.bert import write_tiny_bert
from support.lists import TEXTS


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"), width=32)


@pytest.fixture(scope="session", params=["ngrams", "table", "transformer"])
def settings(request):
    """Index's arguments for each tier."""
    if request.param == "ngrams":
        return {"vectors": None}
    return {"vectors": request.getfixturevalue("bert"), "transformer": request.param == "transformer"}


@pytest.fixture
def index(settings):
    return Index(TEXTS, **settings)
