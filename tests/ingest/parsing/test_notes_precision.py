"""Precision on synthetic, model-labelled notes that the rules were not written from.

An empty label means that the text supports neither answer, so any flag is an error.
"""

import csv
from pathlib import Path

from ingest.features import observe

SAMPLE_PATH = Path(__file__).with_name("samples") / "held-out-notes.csv"


def test_flags_from_held_out_notes_are_precise_and_never_deny_an_anticoagulant_wrongly():
    with SAMPLE_PATH.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    correct_count, errors = 0, []
    for row in rows:
        observation = observe({"notes": row["notes"]})
        for name in set(observation.fields_from_notes) - {"anticoagulant_drug"}:
            answer = "yes" if observation.form[name] else "no"
            if answer == row[name]:
                correct_count += 1
            else:
                errors.append((name, answer, row["notes"]))
    label_count = sum(value in ("yes", "no") for row in rows for value in row.values())
    assert len(rows) > 400
    assert correct_count / (correct_count + len(errors)) >= 0.98, errors
    assert [error for error in errors if error[:2] == ("anticoagulant", "no")] == []
    assert correct_count / label_count >= 0.6
