"""Tuning: a search proposes variants of a candidate, and a selection rule picks one of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol, Self

from sklearn.model_selection import ParameterGrid, ParameterSampler

from training.model_selection.candidate import Candidate
from training.model_selection.cross_validation import CrossValidator
from training.model_selection.selection_rules import SelectionRule

type SearchSpace = Mapping[str, Sequence[Any]]
"""The values that a search may try for each hyperparameter, in their natural order."""

type ScoreFunction = Callable[[Candidate], float]


class SearchStrategy(Protocol):
    """A way of proposing variants of a candidate."""

    def propose(self, start: Candidate, score: ScoreFunction) -> list[Candidate]:
        """Return the variants of `start` to select from, the default first.

        `score` returns a candidate's cross-validated objective, for searches that adapt to it.
        """


@dataclass(frozen=True)
class TuningResult:
    """The selected candidate, and its cross-validated objective."""

    candidate: Candidate
    score: float
    trial_scores: list[float]
    """The objective of every proposed candidate, in the order of the search."""


def tune(
    validator: CrossValidator[Any], start: Candidate, search: SearchStrategy, rule: SelectionRule
) -> TuningResult:
    """Cross-validate the variants of `start` that `search` proposes, and select one by `rule`."""
    candidates = search.propose(start, validator.score)
    scores = validator.compare(candidates)
    index = rule.select(scores)
    return TuningResult(candidates[index], float(scores.values[index]), scores.values.tolist())


@dataclass(frozen=True)
class FixedSearch:
    """Tries the start's hyperparameters, then each of `settings` in their place."""

    settings: Sequence[dict[str, Any]] = ()

    @classmethod
    def from_random_sample(cls, space: SearchSpace, trial_count: int, seed: int) -> Self:
        """Return a search of up to `trial_count` settings, drawn without replacement."""
        count = min(trial_count, len(ParameterGrid(space)))
        return cls(list(ParameterSampler(space, count, random_state=seed)) if count else ())

    def propose(self, start: Candidate, score: ScoreFunction) -> list[Candidate]:
        """Return `start`, then one variant for each setting."""
        return [start, *(replace(start, parameters=setting) for setting in self.settings)]


@dataclass(frozen=True)
class OptunaSearch:
    """Draws `trial_count` settings from `space`, at random or by Bayesian optimisation (TPE)."""

    space: SearchSpace
    trial_count: int
    is_bayesian: bool
    seed: int

    def propose(self, start: Candidate, score: ScoreFunction) -> list[Candidate]:
        """Return `start`, then each distinct trial. Parameters outside `space` are kept."""
        import optuna  # Slow to import, and only triage searches with it.

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler: optuna.samplers.BaseSampler = optuna.samplers.RandomSampler(self.seed)
        if self.is_bayesian:
            startup_count = max(2, self.trial_count // 3)
            sampler = optuna.samplers.TPESampler(n_startup_trials=startup_count, seed=self.seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        candidates = [start]
        for _ in range(self.trial_count):
            trial = study.ask()
            # Indices rather than categories tell the sampler which values are adjacent.
            setting = {
                name: values[trial.suggest_int(name, 0, len(values) - 1)]
                for name, values in self.space.items()
            }
            candidates.append(replace(start, parameters=start.parameters | setting))
            study.tell(trial, score(candidates[-1]))
        return list(dict.fromkeys(candidates))


@dataclass(frozen=True)
class ForwardSearch:
    """Adds ranked predictors one at a time, up to `max_count`, while the score rises."""

    max_count: int

    def propose(self, start: Candidate, score: ScoreFunction) -> list[Candidate]:
        """Return the variants with `feature_count` 1, 2, ... up to the first local optimum."""
        candidates = [replace(start, feature_count=1)]
        for count in range(2, self.max_count + 1):
            extended = replace(start, feature_count=count)
            if not score(extended) > score(candidates[-1]):
                break
            candidates.append(extended)
        return candidates
