"""Detects columns that identify a patient or hospital. They group rows, but never predict."""

import re

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ingest.core.text import normalize_key
from ingest.tables.table import Table
from models.inference.probability import Float64Array
from training.arrays import IndexArray
from training.data.record_linkage import (
    MIN_MEASUREMENT_VALUES,
    encode_groups,
    find_first_rows,
    find_first_visits,
)

_IDENTIFIER_HEADER = re.compile(
    r"(^|_)(id|uid|uuid|mrn|ssn|nhs|nhc|dni|nie|cipa|name|surname|firstname|lastname|initials"
    r"|nombre|apellidos?|dob|birthdate|birthday|birth_date|date_of_birth|nacimiento|phone|telephone"
    r"|telefono|email|address|direccion|postcode|zip|zipcode|accession)($|_)"
    r"|^(index|row|unnamed_?\d*)$"
    r"|^(patient|subject|participant|record|case|episode|incident|hospital)_?(id|no|nr|num|number)?$"
)
_PATIENT_HEADER = re.compile(
    r"id|pid|mrn|nhc|nhs_?(no|number)|cipa|dni|ssn|u?subjid|id_(paciente|patient)"
    r"|(patient|paciente|subject|participant|person)_?(id|no|nr|num|number|code|key)?"
    r"|(pat|pt|subj|record|case)_?(id|no|nr|num|number)"
    r"|(medical_record|chart)_(id|no|nr|num|number)|(patient|pt|full)_?name"
    r"|(n|no|num|numero)_(de_)?historia(_clinica)?|nombre_(del_)?paciente"
)
_HOSPITAL_HEADER = re.compile(r"hospnum|(hospital|centre|center|centro)_?(id|no|num|number|name)?")
_MIN_HOSPITALS = 10
_MIN_SERIAL_ROWS = 20
_MIN_SERIAL_MAGNITUDE = 1e5
_MIN_PATIENT_IDS = 10  # With fewer distinct values, a column such as `subject` is a category.


def is_identifier_name(name: str) -> bool:
    """Return whether the header `name` suggests an identifier of a person or a hospital."""
    key = normalize_key(name)
    return bool(
        _IDENTIFIER_HEADER.search(key)
        or _PATIENT_HEADER.fullmatch(key)
        or _HOSPITAL_HEADER.fullmatch(key)
    )


def is_serial_number(values: Float64Array) -> bool:
    """Return whether `values` are nearly all distinct integers that are long or sequential."""
    known = values[~np.isnan(values)]
    if len(known) < _MIN_SERIAL_ROWS or (known != np.round(known)).any():
        return False
    if len(np.unique(known)) < 0.98 * len(known):
        return False
    is_dense = np.ptp(known) < 10 * len(known) and len(known) >= 5 * _MIN_SERIAL_ROWS
    is_sequential = np.ptp(known) < 1.5 * len(known) or (np.diff(known) > 0).all()
    return bool(is_dense or is_sequential or np.median(np.abs(known)) >= _MIN_SERIAL_MAGNITUDE)


def encode_patients(table: Table) -> IndexArray:
    """Return a patient index for each row of `table`.

    Rows are linked by every column that identifies a patient, by its header or its values, since
    `id` may only number the visits. Duplicated rows are linked whatever their identifiers.
    """
    codes_by_column = {
        name: encode_groups(table, name)
        for name in table.names
        if _PATIENT_HEADER.fullmatch(normalize_key(name))
    }
    keys = [
        codes
        for name, codes in codes_by_column.items()
        if name == "id" or len(np.unique(codes)) >= _MIN_PATIENT_IDS
    ]
    keys.append(_encode_duplicates(table))
    first_rows = [*map(find_first_rows, keys), *find_first_visits(table)]
    edges = np.tile(np.arange(len(table)), len(first_rows)), np.concatenate(first_rows)
    adjacency = coo_array((np.ones(len(edges[0])), edges), shape=(len(table), len(table)))
    return np.asarray(connected_components(adjacency, directed=False)[1], dtype=np.intp)


def find_hospital_column(table: Table) -> str | None:
    """Return the column of `table` that names the hospital, if it has enough to hold some out."""
    for name in table.names:
        is_hospital = _HOSPITAL_HEADER.fullmatch(normalize_key(name))
        if is_hospital and len(set(table.get_texts(name))) >= _MIN_HOSPITALS:
            return name
    return None


def _encode_duplicates(table: Table) -> IndexArray:
    """Return a code shared by equal rows that have too many measurements to match by chance."""
    row_codes, entropy = np.zeros(len(table), dtype=np.intp), np.zeros(len(table))
    for name in table.names:
        if is_identifier_name(name):
            continue
        texts = table.get_texts(name)
        codes, values = pd.factorize(texts)
        row_codes = pd.factorize(row_codes * len(values) + codes)[0]
        if len(values) >= MIN_MEASUREMENT_VALUES:
            entropy += np.log(len(values)) * (texts != "")
    pair_count = (row_codes.max() + 1) ** 2 / 2
    unique_codes = len(table) + np.arange(len(table))
    return np.where(entropy > max(np.log(pair_count), 0), row_codes, unique_codes)
