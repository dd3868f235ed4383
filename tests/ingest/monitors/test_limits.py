"""Malicious files are rejected in a process with a memory limit."""

import struct
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from ingest.monitors import read_export
from tests.ingest.monitors.builders import (
    make_lifepak_event,
    make_lifepak_export,
    make_lifepak_report,
    make_lifepak_waveform,
    write_files,
    write_zip,
)

MEMORY_LIMITED_SCRIPT = """
import resource, sys
from ingest.core.errors import InputError
from ingest.monitors import read_export
from models.bundle import load_bundle
with open("/proc/self/statm") as status:
    cap = int(status.read().split()[0]) * resource.getpagesize() + 160 * 2**20
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print("read", load_bundle(path) if path.endswith(".ictus") else read_export(path, True))
    except InputError as error:
        print(error)
"""


def with_doctype(declarations, use):
    content = make_lifepak_report(make_lifepak_event(30, heart_rate=use))
    return content.replace(b"?>", f"?><!DOCTYPE Report [{declarations}]>".encode(), 1)


def patch_declared_size(path, size):
    """Overwrite the uncompressed size in the zip's central directory, and return `path`."""
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\1\2") + 24, size)
    path.write_bytes(content)
    return path


def iter_malicious_exports(directory):
    def write_xml(name, content):
        return write_files(directory / name, {"TrendData.xml": content})

    def write_archive(name, files, method=zipfile.ZIP_DEFLATED):
        return write_zip(directory / f"{name}.zip", files, method)

    private = write_files(directory, {"private.txt": b"77"}) / "private.txt"
    nested_entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    expanding = with_doctype(f'<!ENTITY e0 "ha">{nested_entities}', "&e9;")
    yield write_xml("expansion", expanding), "DOCTYPE"
    yield write_xml("utf16", expanding.decode("cp1252").encode("utf-16")), "DOCTYPE"
    yield (
        write_xml("external", with_doctype(f'<!ENTITY e SYSTEM "{private.as_uri()}">', "&e;")),
        "DOCTYPE",
    )
    yield (
        write_xml("deep", make_lifepak_report(body="<a>" * 40 + "</a>" * 40)),
        "nested more than 32",
    )
    yield write_xml("deeper", make_lifepak_report(body="<a>" * 100_000)), "nested more than 32"
    yield write_xml("wide", make_lifepak_report(body="<a/>" * 3_000_000)), "more than 500,000 tags"
    yield write_files(directory / "json", {"a.json": b'{"ZOLL":{"a":' + b"[" * 2_000_000}), "nested"
    yield (
        write_files(directory / "objects", {"a.json": b'{"ZOLL":[' + b"{}," * 4_000_001}),
        "4,000,000",
    )
    for index, name in enumerate(("../TrendData.xml", "/TrendData.xml", "C:\\x", "a\\..\\..\\x")):
        yield write_archive(f"escape{index}", {name: make_lifepak_export()}), "outside the zip"
    bomb = {"TrendData.xml": b"<Report>" + b" " * 40_000_000}
    yield write_archive("bomb", bomb), "200 times its size"
    yield patch_declared_size(write_archive("lying", bomb), 5000), "damaged"
    yield (
        patch_declared_size(write_archive("huge", {"TrendData.xml": make_lifepak_export()}), 2**31),
        "limit of 1024 MB",
    )
    yield write_archive("many", dict.fromkeys(map(str, range(2001)), b"")), "more than 2000 files"
    yield (
        write_archive("bzip2", {"TrendData.xml": make_lifepak_export()}, zipfile.ZIP_BZIP2),
        "compression method",
    )
    with (write_xml("sparse", make_lifepak_export()) / "TrendData.xml").open("r+b") as file:
        file.truncate(2**30 + 1)
    yield directory / "sparse", "limit of 1024 MB"


def iter_malicious_bundles(directory):
    def write_bundle(name, files):
        return write_zip(directory / f"{name}.ictus", files, zipfile.ZIP_DEFLATED)

    bomb = {"manifest.json": b" " * 40_000_000}
    yield write_bundle("escape", {"../manifest.json": b"{}"}), "outside the zip"
    yield write_bundle("bomb", bomb), "200 times its size"
    yield patch_declared_size(write_bundle("lying", bomb), 5000), "damaged"
    yield (
        patch_declared_size(write_bundle("huge", {"manifest.json": b"{}"}), 2**30),
        "limit of 64 MB",
    )
    yield write_bundle("deep", {"manifest.json": b'{"metrics":' + b"[" * 100_000}), "damaged"


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is a Linux resource limit")
def test_hostile_files_are_refused_under_a_memory_cap(tmp_path):
    paths, causes = zip(
        *iter_malicious_exports(tmp_path), *iter_malicious_bundles(tmp_path), strict=True
    )
    command = [sys.executable, "-c", MEMORY_LIMITED_SCRIPT, *paths]
    process = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert process.stderr == ""
    for path, cause, output_line in zip(paths, causes, process.stdout.splitlines(), strict=True):
        assert str(path) in output_line
        assert cause in output_line


def test_memory_grows_no_faster_than_the_waveform(tmp_path):
    peaks = []
    for size in (50_000, 500_000):
        trace = make_lifepak_waveform({"Impedance": "0.1234567890123," * size})
        directory = write_files(tmp_path / str(size), {"Continuous_Waveform.xml": trace})
        tracemalloc.start()
        assert read_export(directory, waveforms=True).waveforms["Impedance"].count_samples() == size
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < min(10 * peaks[0], 2 * len(trace))
