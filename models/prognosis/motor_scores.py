"""ISNCSCI motor scores, from an examination or from a `muscles` bundle's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ingest.schema.catalogue import KEY_MUSCLES, LOWER_MYOTOMES, SIDES, UPPER_MYOTOMES
from ingest.schema.field import Form

MAX_GRADE: Final = 5
ANTIGRAVITY_GRADE: Final = 3
GRADE_COUNT: Final = MAX_GRADE + 1

MUSCLE_CLASSES: Final = tuple(
    f"{muscle}_6m_{grade}" for muscle in KEY_MUSCLES for grade in range(GRADE_COUNT)
)
"""The outputs of a `muscles` bundle. The six of each muscle sum to 1."""


def list_muscles(myotomes: Sequence[str], sides: Sequence[str] = SIDES) -> tuple[str, ...]:
    """Return the field name of each of `myotomes` on each of `sides`."""
    return tuple(f"{myotome}_{side}" for myotome in myotomes for side in sides)


UPPER_MUSCLES: Final = list_muscles(UPPER_MYOTOMES)
LOWER_MUSCLES: Final = list_muscles(LOWER_MYOTOMES)


@dataclass(frozen=True)
class MotorScore:
    """A sum of grades. Each muscle that is untestable or not yet graded may add 0 to 5."""

    low: int
    high: int

    @property
    def total(self) -> int | None:
        """The exact total, or None where the standard writes "not determinable"."""
        return self.low if self.low == self.high else None


def compute_motor_score(form: Form, muscles: Sequence[str]) -> MotorScore:
    """Return the range of the sum of the grades of `muscles` in `form`."""
    grades = [grade for muscle in muscles if isinstance(grade := form.get(muscle), int | float)]
    graded_total = int(sum(grades))
    return MotorScore(graded_total, graded_total + MAX_GRADE * (len(muscles) - len(grades)))


def reshape_by_muscle(probabilities: ArrayLike) -> NDArray[np.float64]:
    """Reshape a bundle's outputs [..., 120] to one distribution per muscle [..., 20, 6]."""
    flat = np.asarray(probabilities, dtype=np.float64)
    return flat.reshape(*flat.shape[:-1], len(KEY_MUSCLES), GRADE_COUNT)


def compute_expected_score(probabilities: ArrayLike, muscles: Sequence[str]) -> float:
    """Return the expected sum of the grades of `muscles`, from one patient's 120 outputs."""
    muscle_indices = [KEY_MUSCLES.index(muscle) for muscle in muscles]
    return float((reshape_by_muscle(probabilities)[muscle_indices] @ np.arange(GRADE_COUNT)).sum())
