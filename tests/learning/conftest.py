import pytest
import torch

from tests.learning.drawings import CROPS, crops, fitted, shifted_lot


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """These networks are small, and threads only contend on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def pad_reader():
    return fitted(shifted_lot(80, seed=0))


@pytest.fixture(scope="session")
def colour_reader():
    return fitted(crops(133, 48, seed=0), CROPS)
