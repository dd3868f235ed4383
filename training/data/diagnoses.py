"""The labels of ischemic stroke, with and without the result of vessel imaging."""

from typing import Final

ISCHEMIC: Final = "ischemic"
"""The label of an ischemic stroke whose vessels were not imaged."""
ISCHEMIC_SUBTYPES: Final = ("lvo", "ischemic_no_lvo")
ANY_ISCHEMIC: Final = (*ISCHEMIC_SUBTYPES, ISCHEMIC)
