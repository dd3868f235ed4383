"""The licence notices of everything in a frozen build, taken from the packages themselves."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata, resources
from pathlib import Path

LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)

# Components that the packages embed or use without shipping their licences.
INTRODUCTION = """\
Ictus includes the following software and data.

Qt and Qt for Python (PySide6 and Shiboken6), version {qt_version}, are copyright (C) The Qt Company
Ltd. and other contributors. They and their use are covered by the GNU Lesser General Public
License version 3. That licence and the GNU General Public License version 3 are reproduced below.

- The libraries are unmodified and dynamically linked. To use your own build, close Ictus and
  replace the files in _internal/PySide6 and _internal/shiboken6 with interface-compatible ones.
  Ictus does not check or restrict them.
- You may modify these libraries, and reverse engineer Ictus to debug such modifications.
- Written offer: for at least three years after you received this copy, and for as long as it is
  supported, its distributor will give anyone who has it the complete corresponding source code of
  these libraries, for no more than the cost of delivery. Ask: {source_contact}
- The Qt Project also publishes that source, with the notices of the components within Qt, at
  https://download.qt.io/official_releases/.

This material contains content from LOINC (http://loinc.org). LOINC is copyright © Regenstrief
Institute, Inc. and the Logical Observation Identifiers Names and Codes (LOINC) Committee and is
available at no cost under the license at http://loinc.org/license. LOINC® is a registered United
States trademark of Regenstrief Institute, Inc.

Qt's JPEG plugin contains libjpeg-turbo (The libjpeg-turbo Project), under the IJG and BSD 3-Clause
licences. This software is based in part on the work of the Independent JPEG Group.

SQLCipher (Zetetic LLC) is used under the BSD 3-Clause licence. It and cryptography contain OpenSSL
(The OpenSSL Project Authors), under the Apache licence 2.0. The Visual C++ runtime is Microsoft's.

The stroke prognosis models, and some of the triage simulation's figures, derive from the
International Stroke Trial database (Sandercock, Niewada and Czlonkowska 2011,
doi:10.7488/ds/104), under the Open Data Commons Attribution licence.
"""
DEFAULT_SOURCE_CONTACT = "the organisation that supplied you with Ictus."
STANDARD_TEXTS = ("LGPL-3.0", "GPL-3.0", "BSD-3-Clause", "Apache-2.0", "IJG")


def write_notices(collected: Iterable[tuple[str, str, str]], output_path: Path) -> Path:
    """Write the notices for `collected` to `output_path`, and return that path.

    `collected` holds PyInstaller's entries, each of which starts with a module or file name.
    """
    distributions_by_package = metadata.packages_distributions()
    packages = {re.split(r"[./\\]", name)[0] for name, *_ in collected}
    names = {"pyinstaller"}
    for package in packages - {"app", "ingest", "models"}:
        names.update(distributions_by_package.get(package, ()))
    introduction = INTRODUCTION.format(
        qt_version=metadata.version("PySide6-Essentials"),
        source_contact=os.environ.get("ICTUS_SOURCE_CONTACT") or DEFAULT_SOURCE_CONTACT,
    )
    sections = [
        introduction,
        _format_section(f"Python {sys.version.split()[0]}", _read_python_licence()),
    ]
    for distribution in map(metadata.distribution, sorted(names, key=str.lower)):
        title = f"{distribution.name} {distribution.version}"
        sections.append(_format_section(title, "\n\n".join(_read_licences(distribution))))
    for name in STANDARD_TEXTS:
        sections.append(
            _format_section(name, _read_text(resources.files("spdx") / "data" / f"{name}.txt"))
        )
    # NSIS needs the byte-order mark to show the file as UTF-8.
    output_path.write_text("\n".join(sections), encoding="utf-8-sig")
    return output_path


def _read_licences(distribution: metadata.Distribution) -> Iterator[str]:
    fields = distribution.metadata
    declared = fields.get("License-Expression") or fields.get("License")
    yield (declared or "See below.").splitlines()[0]
    for file in distribution.files or ():
        # Qt's wheels hold only the commercial licence, which is not the one in use.
        is_licence = LICENCE_FILE.search(str(file)) and "Commercial" not in file.name
        if is_licence and file.suffix not in (".py", ".pyc"):
            yield _read_text(file.locate())


def _read_python_licence() -> str:
    prefix = Path(sys.base_prefix)
    paths = [*prefix.glob("LICENSE*.txt"), *prefix.glob("lib/python3*/LICENSE.txt")]
    return _read_text(paths[0]) if paths else "https://docs.python.org/3/license.html"


def _read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _format_section(title: str, text: str) -> str:
    return f"{'=' * 79}\n{title}\n{'=' * 79}\n\n{text}\n"
