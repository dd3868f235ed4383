"""Check the frozen Linux build: its selftest, a processor without AVX2, and no network."""

import re
import tempfile
from pathlib import Path

from reference_triage import (
    CHECKOUT,
    RESTING_ECG_SAMPLES,
    build_read_arguments,
    build_triage_arguments,
    check_condition,
    check_read_matches_checkout,
    check_triage_matches_checkout,
    run_headless,
    write_sample_inputs,
)

BUILD = CHECKOUT / "dist" / "linux" / "ictus"
ICTUS = BUILD / "ictus"
SANDY_BRIDGE = (
    *("qemu-x86_64", "-cpu", "SandyBridge,check=off"),
    # A forced BLAS kernel would use instructions that the emulated processor lacks.
    *("-U", "OPENBLAS_CORETYPE"),
    # Without these PyInstaller's loader starts itself again, on the real processor.
    *("-E", f"_PYI_ARCHIVE_FILE={ICTUS}", "-E", "_PYI_PARENT_PROCESS_LEVEL=-1"),
    *("-E", f"LD_LIBRARY_PATH={BUILD / '_internal'}"),
)


def run_without_network(arguments: list[str], home: Path) -> str:
    """Run the build with `arguments`, check that it opens no socket, and return its output."""
    trace = home.with_name("network-trace")
    strace = ("strace", "--follow-forks", "--trace=%network", "--output", trace)
    output = run_headless(*strace, ICTUS, *arguments, home=home)
    sockets = re.findall(r".*AF_(?:INET|PACKET).*", trace.read_text())
    check_condition(
        output and not sockets, f"{arguments[0]} runs and opens no network socket {sockets or ''}"
    )
    return output


with tempfile.TemporaryDirectory() as temporary_directory:
    directory = Path(temporary_directory)
    home, trace = directory / "home", directory / "trace"
    export, form = write_sample_inputs(directory)
    triage_arguments = build_triage_arguments(export, form)

    qt_modules = {re.sub(r"^libQt6|\..*", "", path.name) for path in BUILD.rglob("libQt6*")}
    check_condition(
        qt_modules <= {"Core", "DBus", "Gui", "Positioning", "SerialPort", "Widgets", "XcbQpa"},
        f"Qt is only {sorted(qt_modules)}",
    )
    packages = {path.name for path in (BUILD / "_internal").iterdir()}
    check_condition(
        not packages & {"sklearn", "scipy", "onnx", "jaxlib"}, "no training library is in it"
    )

    # The selftest is a whole case, from the monitor's readings to every form of handover.
    run_without_network(["selftest"], home)
    for sample in RESTING_ECG_SAMPLES:
        output = run_without_network(build_read_arguments(sample), home)
        check_read_matches_checkout(output, sample, directory)
    output = run_without_network(triage_arguments, home)
    check_triage_matches_checkout(output, export, form, "the frozen build")

    strace = ("strace", "--follow-forks", "--successful-only", "--trace=execve", "--output", trace)
    output = run_headless(*strace, *SANDY_BRIDGE, ICTUS, *triage_arguments, home=home)
    check_condition(
        f'execve("{ICTUS}"' not in trace.read_text(), "it stays on the emulated processor"
    )
    check_triage_matches_checkout(output, export, form, "the frozen build without AVX2")
    check_condition(
        run_headless(*SANDY_BRIDGE, ICTUS, "selftest", home=home), "selftest passes without AVX2"
    )
