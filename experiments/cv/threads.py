"""What `Crew` runs in a backend's worker. It stands apart, so that the worker imports little."""

from ...core.cores import share_of_cores
from ...core.fit import Fit
from ...core.training import Training
from .. import hosting
from ..sharing import Handle


def train_among(processes: int, handle: Handle, training: Training) -> Fit | str:
    with share_of_cores(processes):
        return hosting.train(handle, training)
