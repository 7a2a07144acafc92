import pytest

from stream.model import load_model
from tests.normal.plants import learn, plant


@pytest.fixture(scope="package")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plant")
    learn(folder, plant(0, 2000))
    return folder


@pytest.fixture(scope="package")
def model(folder):
    return load_model(folder / "model.yaml")
