"""Keeps every backend's worker busy at once. `compare` takes turns instead, to time them fairly."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...core.messages import Judgement
from ..runner import Outcome, Runner, failure, outcome_of
from ..sharing import shared
from ..trial import Trial
from ..worker import Worker, WorkerError
from .threads import train_among

# Each crash or hang costs a new process. After this many in a row, the rest count as failed too.
MOST_LOSSES = 3


class Crew:
    def __init__(self, runner: Runner, timeout: float | None) -> None:
        self._runner, self._timeout = runner, timeout
        self._absent: dict[str, Judgement] = runner.missing()
        self._losses: Counter[str] = Counter()
        self.processes = len(runner.specs) - len(self._absent) + 1
        """The workers, and this one."""

    @contextmanager
    def training(self, trial: Trial) -> Iterator[Callable[[], dict[str, Outcome]]]:
        """Start all backends on a trial. Gives a function that waits for their outcomes."""
        # On a GPU they take turns, and the runner refuses the job if there is none.
        if not trial.worth_training or trial.plan.training.device == "cuda":
            yield lambda: trial.train(self._runner)
            return
        outcomes: dict[str, Outcome] = dict(self._absent)
        busy: dict[str, Worker] = {}

        def wait() -> dict[str, Outcome]:
            outcomes.update({name: self._outcome(name, worker) for name, worker in busy.items()})
            ordered = {name: outcomes[name] for name in self._runner.specs}
            return {**ordered, "reference": trial.reference()}

        with shared(trial.posed.problem) as handle:
            for name in [name for name in self._runner.specs if name not in outcomes]:
                try:
                    busy[name] = self._runner.worker(name)
                    busy[name].submit(train_among, self.processes, handle, trial.plan.training)
                except WorkerError as error:  # what cannot load now will not load later
                    outcomes[name] = self._absent[name] = failure(error)
            yield wait

    def _outcome(self, name: str, worker: Worker) -> Outcome:
        try:
            answer = worker.result(self._timeout)
        except WorkerError as error:
            self._losses[name] += not worker.alive
            if self._losses[name] == MOST_LOSSES:
                self._absent[name] = failure(error)
            return failure(error)
        self._losses[name] = 0
        return outcome_of(answer)
