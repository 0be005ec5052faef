"""An optimizer kept in step with the trials of one Optuna study.

Moves are dealt to trials in order of trial number, and the optimizer learns from the parameters that
each trial really used. Its state therefore follows from the seed and the stored trials alone: nothing
is written to the study, any process can rebuild it, and enqueued or added trials need no special case.
"""

import math
from collections.abc import Callable, Mapping

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from cardiopipe.samplers.space import Space
from cardiopipe.samplers.swarm import Move, Swarm, Vector


class History:
    """Reads each finished trial once, and says which position a trial number is to try."""

    def __init__(
        self, study: Study, make_swarm: Callable[[int], Swarm], space: Mapping[str, BaseDistribution]
    ) -> None:
        # Optuna's public calls return every trial; only the storage can give a single one.
        self._storage, self._study_id = study._storage, study._study_id
        self._sign = -1.0 if study.direction == StudyDirection.MAXIMIZE else 1.0
        self._make_swarm = make_swarm
        self.space = Space()
        self.space.include(space)
        self._finished: dict[int, FrozenTrial] = {}
        self._unfinished: list[int] = []
        self._seen = 0
        self._restart()

    def follows(self, study: Study, number: int) -> bool:
        """Whether a running trial belongs to this study. A deleted study's id can be given out again."""
        same = study._storage is self._storage and study._study_id == self._study_id
        return same and number not in self._finished

    def position(self, number: int) -> Vector | None:
        """The position for a running trial, or None while no parameter is known."""
        if number not in self._moves:
            self._catch_up(number)
        elif number > self._seen:
            self._read_new(number)
        if number not in self._moves:
            self._deal(number)
        return self._moves[number].position if number in self._moves else None

    def left_in_wave(self, number: int) -> int:
        """How many trials after this one belong to its wave."""
        self.position(number)
        return self._dealt - number - 1

    def _catch_up(self, number: int) -> None:
        # Running trials are looked at again only here, between waves, when their results can be used.
        waiting, self._unfinished = self._unfinished, []
        self._read(waiting)
        self._read_new(number)

    def _read_new(self, number: int) -> None:
        self._read(list(range(self._seen, number)))
        self._seen = max(self._seen, number)

    def _read(self, numbers: list[int]) -> None:
        for number in numbers:
            trial_id = self._storage.get_trial_id_from_study_id_trial_number(self._study_id, number)
            trial = self._storage.get_trial(trial_id)
            if not trial.state.is_finished():
                self._unfinished.append(number)
                continue
            self._finished[number] = trial
            if self.space.include(trial.distributions):
                self._restart()

    def _restart(self) -> None:
        """Drop the optimizer; `_deal` replays the results in memory to one that fits the space."""
        self._swarm: Swarm | None = None
        self._moves: dict[int, Move] = {}
        self._dealt = 0

    def _deal(self, number: int) -> None:
        if not self.space:
            return
        swarm = self._swarm = self._swarm or self._make_swarm(len(self.space))
        while self._dealt <= number:
            # A wave never waits for a running trial, which may be abandoned. Late results count later.
            for done in [dealt for dealt in self._moves if dealt in self._finished]:
                move, trial = self._moves.pop(done), self._finished[done]
                move.position = self.space.encode(move.position, trial.params, trial.distributions)
                swarm.record(move, self._loss(trial))
            wave = swarm.propose()
            self._moves.update(enumerate(wave, start=self._dealt))
            self._dealt += len(wave)

    def _loss(self, trial: FrozenTrial) -> float:
        # A pruned trial's last value is not comparable with a final one, so it counts as a failure.
        if trial.state != TrialState.COMPLETE or any(excess > 0 for excess in trial.constraints.values()):
            return math.inf
        assert trial.value is not None
        return self._sign * trial.value
