"""The fit of the simulation to all the published tables together, by simulated moments.

It minimises the targets' squared residuals plus each offset's squared distance from 0 in prior
standard deviations. Every evaluation uses the same random numbers.
"""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import Final

import numpy as np
from scipy.optimize import least_squares

from models.inference.probability import Float64Array
from training.data.simulation.parameters import Offsets, SimulationParameters
from training.data.simulation.syndromes import draw_syndrome
from training.data.simulation.targets import (
    GROUP_UNIONS,
    TargetTable,
    TargetTables,
    compute_histograms,
)
from training.data.simulation.vitals import draw_cuff_readings

logger = logging.getLogger(__name__)

FIT_SEED: Final = 0
# The statistics are step functions of the offsets, so a finite difference needs a wide step.
_STEP_IN_PRIOR_SDS: Final = 0.3
_MAX_EVALUATIONS: Final = 7  # Each of the optimiser's steps needs a Jacobian.


class TargetEvaluator:
    """Computes the statistics of some tables from `patient_count` patients of each syndrome."""

    def __init__(
        self,
        parameters: SimulationParameters,
        targets: TargetTables,
        tables: Sequence[TargetTable],
        patient_count: int,
        seed: int,
    ) -> None:
        self.targets = [(table, target) for table in tables for target in table.targets]
        self._parameters, self._case_mixes = parameters, targets.case_mixes
        self._patient_count, self._seed = patient_count, seed
        keys = dict.fromkeys((target.variable, target.where) for _, target in self.targets)
        self._key_indices = {key: index for index, key in enumerate(keys)}
        groups = np.array([syndrome.group for syndrome in parameters.syndromes.values()])
        self._masks = {
            name: np.isin(groups, GROUP_UNIONS.get(name, name))
            for _, target in self.targets
            for name in (target.group, target.reference)
        }
        # One offset changes only a few syndromes; the others' histograms are reused.
        self._simulate_cached = lru_cache(maxsize=4 * len(groups))(self._simulate_histograms)

    def compute_statistics(self, offsets: Offsets) -> list[float]:
        """Return the simulated value of each of `targets`, with `offsets` applied."""
        values = self._parameters.resolve_values(offsets)
        histograms = np.stack(
            [
                self._simulate_cached(index, tuple(each.items()))
                for index, each in enumerate(values)
            ],
            axis=1,
        )
        weights = {
            name: self._parameters.compute_weights(values, self._case_mixes[name] if name else None)
            for name in {table.case_mix for table, _ in self.targets}
        }
        statistics = []
        for table, target in self.targets:
            by_syndrome = histograms[self._key_indices[target.variable, target.where]]
            group, reference = (
                (weights[table.case_mix] * self._masks[name]) @ by_syndrome
                for name in (target.group, target.reference)
            )
            statistics.append(target.compute_statistic(group, reference))
        return statistics

    def compute_residuals(self, offsets: Offsets) -> Float64Array:
        """Return the residual of each of `targets` in tolerances, with `offsets` applied."""
        pairs = zip(self.targets, self.compute_statistics(offsets), strict=True)
        return np.array([target.compute_residual(reached) for (_, target), reached in pairs])

    def _simulate_histograms(
        self, syndrome_index: int, values: tuple[tuple[str, float], ...]
    ) -> Float64Array:
        rng = np.random.default_rng([self._seed, syndrome_index])
        columns = draw_syndrome(dict(values), self._patient_count, rng)
        readings = draw_cuff_readings(columns, 1, self._parameters.cuff, rng)
        columns |= {name: series[:, 0] for name, series in readings.items()}
        return compute_histograms(columns, self._key_indices)


def fit_offsets(
    parameters: SimulationParameters,
    targets: TargetTables,
    patient_count: int = 4000,
) -> Offsets:
    """Return the offsets that best fit the tables of `targets` that are not held out.

    Each evaluation simulates `patient_count` patients of each syndrome.
    """
    tables = [table for table in targets.tables if not table.held_out]
    evaluator = TargetEvaluator(parameters, targets, tables, patient_count, FIT_SEED)
    groups = dict.fromkeys(syndrome.group for syndrome in parameters.syndromes.values())
    free = [
        (name, unit, quantity.prior_sd)
        for name, quantity in parameters.quantities.items()
        if quantity.fit_by
        for unit in (groups if quantity.fit_by == "group" else parameters.syndromes)
    ]

    def build_offsets(standardised: Float64Array) -> Offsets:
        offsets: dict[str, dict[str, float]] = {}
        for (name, unit, prior_sd), value in zip(free, standardised.tolist(), strict=True):
            offsets.setdefault(name, {})[unit] = round(prior_sd * value, 4)
        return offsets

    def compute_residuals(standardised: Float64Array) -> Float64Array:
        return np.append(evaluator.compute_residuals(build_offsets(standardised)), standardised)

    def compute_jacobian(standardised: Float64Array) -> Float64Array:
        residuals = compute_residuals(standardised)
        logger.info("Sum of squares: %.1f", residuals @ residuals)
        steps = _STEP_IN_PRIOR_SDS * np.eye(len(free))
        differences = [compute_residuals(standardised + step) - residuals for step in steps]
        return np.array(differences).T / _STEP_IN_PRIOR_SDS

    # A start of 0 gives a trust region of radius `x_scale`, here 5 prior standard deviations.
    solution = least_squares(
        compute_residuals,
        np.zeros(len(free)),
        compute_jacobian,
        x_scale=5.0,
        ftol=0.02,
        max_nfev=_MAX_EVALUATIONS,
    )
    return build_offsets(solution.x)
