import shutil

import pytest
from scipy.special import expit

from ingest.core.errors import InputError
from models.bundle import load_bundle, read_manifest
from models.bundle_paths import BUNDLED_DIRECTORY
from models.estimate import estimate
from tests.models.bundle_builders import LOCAL_VALIDATION, build_columns, edit_bundle_file
from tests.models.sample_paths import SAMPLE_DIRECTORY


def remove_version_2_parts(manifest, members):
    manifest["format_version"] = 1
    for key in ("support", "local_validation"):
        manifest.pop(key, None)
    members.pop("manifest.sha256", None)


@pytest.mark.parametrize("read", [load_bundle, read_manifest])
@pytest.mark.parametrize("remove_checksum", [False, True])
@pytest.mark.parametrize(
    "changes",
    [
        {"evidence": "patients"},
        {"support": {"hypoglycemia": 999}},
        {"limits": []},
        {"format_version": 1, "support": {"hypoglycemia": 999}},
        {"format_version": 0, "title": "Edited"},
    ],
)
def test_an_edited_manifest_is_refused(tmp_path, changes, remove_checksum, read):
    def edit(manifest, members):
        manifest.update(changes)
        if remove_checksum:
            del members["manifest.sha256"]

    path = shutil.copyfile(BUNDLED_DIRECTORY / "triage.ictus", tmp_path / "edited.ictus")
    edit_bundle_file(path, edit, update_checksum=False)
    with pytest.raises(InputError, match=r"manifest\.json: .*checksum is wrong"):
        read(path)


@pytest.mark.parametrize(
    ("source", "description"),
    [
        (SAMPLE_DIRECTORY / "triage-v1.ictus", {}),
        (
            SAMPLE_DIRECTORY / "triage-v1.ictus",
            {"provenance": {}, "metrics": {}, "population": "Ours."},
        ),
        (BUNDLED_DIRECTORY / "key-muscles.ictus", {}),
        (BUNDLED_DIRECTORY / "head-injury.ictus", {}),
        (
            SAMPLE_DIRECTORY / "bundle-v1.ictus",
            {"population": "cohort.csv, 2,000 simulated patients."},
        ),
    ],
)
def test_a_version_1_bundle_with_raised_evidence_is_refused(tmp_path, source, description):
    path = shutil.copyfile(source, tmp_path / "old.ictus")
    edit_bundle_file(path, remove_version_2_parts)
    edit_bundle_file(path, lambda manifest, _: manifest.update(description))
    assert load_bundle(path).manifest.format_version == 1
    edit_bundle_file(path, lambda manifest, _: manifest.update(evidence="patients"))
    with pytest.raises(InputError, match="contradicts how it was made"):
        load_bundle(path)


def test_the_version_2_sample_loads_completely():
    bundle = load_bundle(SAMPLE_DIRECTORY / "bundle-v2.ictus")
    manifest = bundle.manifest
    assert manifest.format_version == 2
    assert manifest.support == {"subarachnoid": 0, "posterior": 12, "hypoglycemia": 0, "coma": 40}
    assert manifest.local_validation == LOCAL_VALIDATION
    assert estimate(bundle, build_columns(gaze=1)).probabilities["lvo"] == pytest.approx(expit(-1))
