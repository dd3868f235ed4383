import gzip
import zipfile

import numpy as np
import pydicom
import pytest
import sierraecg
from lxml import etree

from ingest.core.errors import InputError
from ingest.monitors import read_export
from ingest.monitors.resting_ecg import MAX_FILE_BYTES
from ingest.schema.signals import LEADS

SIERRA, AECG, DICOM = "sierra/129DYPRG.XML", "aecg/hl7_example.xml", "dicom/waveform_ecg.dcm"


@pytest.fixture
def samples(real_data):
    return real_data / "ecg-formats"


def assert_leads_equal(path, expected_microvolts):
    (ecg,) = read_export(path, waveforms=True).twelve_leads
    assert list(ecg.leads) == list(LEADS)
    assert ecg.rhythm < 0.5
    for name, actual in ecg.leads.items():
        expected = expected_microvolts[name] / 1000
        assert len(actual) >= 9.9 * ecg.rate
        np.testing.assert_allclose(actual, expected[: len(actual)], atol=1e-6)
        assert not expected[len(actual) :].any()


@pytest.mark.parametrize(
    "name",
    [
        "129DYPRG.XML",
        "2020-5-18_15-48-11.xml",
        "3191723_ZZDEMOPTONLY_1-04_orig.xml",
        "ad4d3d80-d165_1-04_orig.xml",
    ],
)
def test_sierra_samples_equal_those_of_sierraecg(samples, name):
    path = samples / "sierra" / name
    leads = sierraecg.read_file(str(path)).leads
    # Each of these files declares 5 microvolts per count.
    assert_leads_equal(path, {lead.label: lead.samples * 5.0 for lead in leads})


@pytest.mark.parametrize("name", ["hl7_example.xml", "subject1_0.xml"])
def test_aecg_samples_equal_the_scaled_digits(samples, name):
    path = samples / "aecg" / name
    expected = {}
    for sequence in etree.parse(path).find(".//{*}sequenceSet").iter("{*}sequence"):
        if digits := sequence.findtext(".//{*}digits"):
            lead = sequence.find("{*}code").get("code").rpartition("_")[2].replace("AV", "aV")
            scale = float(sequence.find(".//{*}scale").get("value"))
            expected[lead] = np.array(digits.split(), float) * scale
    assert_leads_equal(path, expected)


def test_dicom_samples_equal_those_of_pydicom(samples):
    expected = pydicom.dcmread(samples / DICOM).waveform_array(0).T
    assert_leads_equal(samples / DICOM, dict(zip(LEADS, expected, strict=True)))


def test_report_is_read_without_waveforms(samples):
    recording = read_export(samples / SIERRA)
    (ecg,) = recording.twelve_leads
    assert (ecg.taken_at, ecg.leads) == (np.datetime64("2011-12-01T07:27:34"), {})
    assert ecg.statements[0] == "Sinus bradycardia"
    assert ecg.measurements["ecg_rate"] < 50
    assert not recording.readings


@pytest.mark.parametrize("name", [SIERRA, AECG, DICOM])
def test_compressed_and_zipped_files_are_read_in_memory(samples, tmp_path, monkeypatch, name):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    (tmp_path / "ecg.gz").write_bytes(gzip.compress((samples / name).read_bytes()))
    with zipfile.ZipFile(tmp_path / "ecg.zip", "w") as archive:
        archive.write(samples / name, "ecg")
    expected = read_export(samples / name)
    assert read_export(tmp_path / "ecg.gz") == read_export(tmp_path / "ecg.zip") == expected


@pytest.mark.parametrize("name", [SIERRA, AECG, DICOM])
def test_truncated_and_oversized_files_are_rejected(samples, tmp_path, name):
    content, path = (samples / name).read_bytes(), tmp_path / "ecg"
    for damaged in (content[: len(content) // 2], content + b" " * MAX_FILE_BYTES):
        path.write_bytes(damaged)
        with pytest.raises(InputError):
            read_export(path)


@pytest.mark.parametrize("root", ["restingecgdata", "AnnotatedECG"])
def test_entities_are_rejected(tmp_path, root):
    (tmp_path / "ecg.xml").write_text(f'<!DOCTYPE {root} [<!ENTITY a "b">]><{root}>&a;</{root}>')
    with pytest.raises(InputError, match="DOCTYPE"):
        read_export(tmp_path / "ecg.xml")


def test_deflated_dicom_is_rejected(samples, tmp_path):
    dataset = pydicom.dcmread(samples / DICOM)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(tmp_path / "ecg.dcm")
    with pytest.raises(InputError, match="deflate"):
        read_export(tmp_path / "ecg.dcm")
