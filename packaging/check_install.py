"""Install Ictus outside the checkout, from a wheel and from a git URL, and triage with each."""

import subprocess
import sys
import tempfile
from pathlib import Path

from reference_triage import (
    CHECKOUT,
    build_triage_arguments,
    check_condition,
    check_triage_matches_checkout,
    run_headless,
    write_sample_inputs,
)


def run_uv(*arguments: object) -> None:
    """Run uv with `arguments`, and raise if it fails."""
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


with tempfile.TemporaryDirectory() as temporary_directory:
    directory = Path(temporary_directory)
    export, form = write_sample_inputs(directory)
    run_uv("build", "--wheel", "--out-dir", directory, CHECKOUT)
    sources = {"wheel": next(directory.glob("*.whl")), "git": f"git+{CHECKOUT.as_uri()}"}
    for name, source in sources.items():
        environment, home = directory / name, directory / f"{name}-home"
        run_uv("venv", "--python", sys.executable, environment)
        # The git URL is installed without constraints, as a user would install it.
        pins = ["--constraint", CHECKOUT / "constraints.txt"] if name == "wheel" else []
        run_uv("pip", "install", "--python", environment, *pins, source)
        ictus = environment / "bin" / "ictus"
        output = run_headless(ictus, *build_triage_arguments(export, form), home=home)
        check_triage_matches_checkout(output, export, form, f"the {name} install")
        check_condition(
            run_headless(ictus, "selftest", home=home), f"the {name} install passes its selftest"
        )
