import shutil
from dataclasses import dataclass

import pytest

from models.bundle_paths import BUNDLED_DIRECTORY
from training.artifacts import MODEL_FILE, VALIDATED_MODEL_FILE, TrainingOutputs, write_outputs
from training.cli import main
from training.report.document import Report


@dataclass
class BundleStub:
    content: bytes
    error: Exception | None = None

    def write(self, path):
        self.directory = path.parent
        path.write_bytes(self.content)
        if self.error:
            raise self.error


def make_outputs(title, bundle):
    report = Report(title, "patients", "")
    return TrainingOutputs(report=report, metrics={"title": title}, bundles={MODEL_FILE: bundle})


def test_a_failed_run_leaves_the_previous_files(tmp_path):
    paths = write_outputs(tmp_path, make_outputs("First", BundleStub(b"first")))
    assert [path.name for path in paths] == ["metrics.json", "model.ictus", "report.html"]
    expected = {path: path.read_bytes() for path in paths}
    failing_bundle = BundleStub(b"second", OSError("disk full"))
    with pytest.raises(OSError, match="disk full"):
        write_outputs(tmp_path, make_outputs("Second", failing_bundle))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == expected
    # A file moved from a private temporary directory would keep that directory's ACL.
    assert failing_bundle.directory == tmp_path


def test_evaluate_does_not_replace_the_validated_bundle_that_it_reads(tmp_path, capsys):
    path = shutil.copy(BUNDLED_DIRECTORY / "triage.ictus", tmp_path / VALIDATED_MODEL_FILE)
    assert main(["evaluate", str(path), "later.csv", "--out", str(tmp_path)]) == 1
    assert "would be lost" in capsys.readouterr().err
