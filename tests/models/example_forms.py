"""Complete examinations that the tests share."""

from ingest.schema.catalogue import NIHSS_ITEMS

NORMAL = dict.fromkeys(NIHSS_ITEMS, 0) | {
    "unaware_of_weakness": False, "unaware_of_arm": False, "grip": 0,
    "gcs_eye": 4, "gcs_verbal": 5, "gcs_motor": 6, "age": 70, "sbp": 150,
}  # fmt: skip
LEFT_MCA = NORMAL | {
    "questions": 2, "commands": 1, "gaze": 2, "visual": 2, "face": 2, "arm_right": 4,
    "leg_right": 3, "sensory": 1, "language": 2, "dysarthria": 1, "grip": 2, "gcs_verbal": 2,
}  # fmt: skip


def remove_fields(form, *names):
    return {name: value for name, value in form.items() if name not in names}
