"""Normalization of patient IDs, so that two spellings of one ID compare equal."""

import re

from ingest.core.text import fold_case_and_accents

_WHOLE_NUMBER = re.compile(r"0*+(\d*)(?:[.,]00?)?")
_UNIDENTIFIED_ID = re.compile(
    r"x{3,}|s/n|sin(?:cipa|nhc|id|identificar|filiar)|noidentificad[oa]|anonim[oa]"
    r"|unidentified|anonymous"
)


def normalize_patient_id(patient_id: str) -> str:
    """Return `patient_id` without case, spaces, or zeros that a spreadsheet drops or appends.

    Placeholders for an unidentified patient, such as 000 or SIN CIPA, give "".
    """
    key = "".join(fold_case_and_accents(patient_id).split())
    if number := _WHOLE_NUMBER.fullmatch(key):
        return number[1]
    return "" if _UNIDENTIFIED_ID.fullmatch(key) else key
