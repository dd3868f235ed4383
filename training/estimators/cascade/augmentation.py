"""The rows that the stages are fitted on: the recorded rows, followed by their masked copies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Final, Self, cast

import numpy as np

from ingest.schema.columns import Column
from models.inference.graph_inputs import build_input_matrix
from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.estimators.cascade.inputs import add_derived_inputs, resolve_derivation
from training.estimators.cascade.masking import make_masked_copy
from training.estimators.cascade.targets import StageTargets

# Masks need their own random stream. One shared with the code that shuffled or simulated the
# table would correlate with the labels.
_MASKING_STREAM: Final = 2
_MAX_SAMPLE_ROWS: Final = 600


def build_stage_matrix(columns: Mapping[str, Column], names: Sequence[str]) -> Float64Array:
    """Return the inputs `names` in float32, so that trees split as they do in the graph."""
    return cast(Float64Array, build_input_matrix(add_derived_inputs(columns), names))


@dataclass(frozen=True, kw_only=True)
class AugmentedRows:
    """`recorded_count` recorded rows, then blocks of masked copies in the same order."""

    X: Float64Array
    targets: StageTargets
    patients: IndexArray
    recorded_count: int

    @classmethod
    def from_columns(
        cls,
        columns: Mapping[str, Column],
        feature_names: Sequence[str],
        targets: StageTargets,
        patients: IndexArray,
        *,
        copy_count: int,
        seed: int,
    ) -> Self:
        """Return the rows of `columns` and `copy_count` masked copies, as `feature_names`."""
        rng = np.random.default_rng([seed, _MASKING_STREAM])
        sources, _ = resolve_derivation(feature_names)
        blocks = [columns, *(make_masked_copy(columns, sources, rng) for _ in range(copy_count))]
        return cls(
            X=np.vstack([build_stage_matrix(block, feature_names) for block in blocks]),
            targets={
                stage: (np.tile(mask, len(blocks)), np.tile(target, len(blocks)))
                for stage, (mask, target) in targets.items()
            },
            patients=np.tile(patients, len(blocks)),
            recorded_count=len(patients),
        )

    def include_copies(self, recorded_indices: IndexArray) -> IndexArray:
        """Return `recorded_indices`, followed by the indices of those rows' copies."""
        block_starts = np.arange(0, len(self.X), self.recorded_count)
        return (block_starts[:, None] + recorded_indices).ravel()

    def sample_rows(self) -> Float64Array:
        """Return at most `_MAX_SAMPLE_ROWS` evenly spaced rows of `X`."""
        return self.X[:: 1 + len(self.X) // _MAX_SAMPLE_ROWS]
