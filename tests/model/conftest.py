import pytest
import torch

from fairshelf_model.config import TrainingConfig
from fairshelf_model.training import train
from tests.support.libraries import library_of, simulated

# These models are too small to gain from threads, which stall when the machine is busy.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def library():
    return library_of(simulated(600, 1500))


@pytest.fixture(scope="session")
def model(library):
    return train(library, TrainingConfig(), lambda *_: None)
