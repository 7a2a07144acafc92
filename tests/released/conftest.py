import pytest

from tests.released.release import FOLDERS, Release


@pytest.fixture(params=FOLDERS, ids=lambda folder: folder.name)
def release(request):
    return Release(request.param)
