"""Headers under which registries and data capture tools export a row's identifier."""

import re

from ingest.core.text import normalize_key

_ENTITY = (
    "(?:patient|pat|pt|subject|subj|participant|person|record|rec|case|study|episode|encounter"
    "|visit|admission|stay|incident|call|run|pcr|epcr|registry|chart|medicalrecord|nhs|trial"
    "|screening|randomi[sz]ation|serial|unique|anon|sample|row"
    "|paciente|sujeto|participante|registro|caso|estudio|episodio|ingreso|incidente|aviso"
    "|historia|historiaclinica|hc|expediente)"
)
_SUFFIX = "(?:id|ids|uid|identifier|no|nr|num|number|code|key|ref)"
_PREFIX = "(?:id|identificador|n|no|num|nro|numero|cod|codigo)"
_ID_HEADER = re.compile(
    rf"{_ENTITY}{{1,2}}{_SUFFIX}|{_PREFIX}(?:del?)?{_ENTITY}|id(?:no|nr|num|number|code)"
    "|identifier|identificador|pid|uid|uuid|guid|mrn|usubjid|hospital(?:no|number)"
)
_WEAK_ID_HEADER = re.compile(
    rf"(?:{_ENTITY}|code|codigo|no|num|number|numero|ref|reference|cip|dni)|\w+_id|id_\w+"
)


def is_id_header(header: str) -> bool:
    """Return whether `header` names an identifier, as `Record ID` and `Nº historia` do."""
    return bool(_ID_HEADER.fullmatch(normalize_key(header.replace("#", " no ")).replace("_", "")))


def is_possible_id_header(header: str) -> bool:
    """Return whether `header`, such as `case` or `site_id`, is an ID if its cells are unique."""
    return bool(_WEAK_ID_HEADER.fullmatch(normalize_key(re.sub("(?<=[a-z])I[Dd]$", "_id", header))))
