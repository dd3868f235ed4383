"""The PyInstaller one-directory build, for Windows and for Linux."""

import re
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.building.api import COLLECT, EXE, PYZ
from PyInstaller.building.build_main import Analysis
from PyInstaller.config import CONF
from PySide6.QtGui import QImage

SPEC_DIRECTORY = Path(CONF["specpath"])
CHECKOUT = SPEC_DIRECTORY.parent
sys.path[:0] = [str(SPEC_DIRECTORY), str(CHECKOUT)]

from notices import write_notices  # noqa: E402

from app.widgets.fonts import ICON_FONT_FILE, ICON_NAMES_FILE, TYPEFACE_FILE  # noqa: E402

IS_WINDOWS = sys.platform == "win32"
WORK_DIRECTORY = Path(CONF["workpath"])
PACKAGES = ("app", "ingest", "models")

# Optional imports of dependencies, which Ictus never triggers.
EXCLUDED = """
    training sklearn scipy joblib onnx skl2onnx imblearn pymoo optuna matplotlib jinja2 jax dask
    numba pyarrow openpyxl PIL bs4 yaml requests urllib3 tqdm sleepecg sympy google.protobuf psutil
    pytest _pytest hypothesis setuptools pkg_resources pygments rich tkinter unittest pydoc_data
    ssl _ssl _hashlib sqlite3 _sqlite3 _wmi readline curses lxml.objectify lxml.html
    lxml.isoschematron app.translations.catalogue onnxruntime.tools onnxruntime.transformers
    ecgdatakit.anonymize ecgdatakit.plotting ecgdatakit.processing
    PySide6.QtNetwork PySide6.QtDBus PySide6.QtOpenGL PySide6.QtSvg
""".split()

UNUSED_FILES = re.compile(
    r"""
    opengl32sw | Qt6(Network|OpenGL|Pdf|Qml|Quick|Svg|Virtual|Wayland|EglFS|EglFs|WlShell)
    | PySide6/(Qt/)?translations/
    | PySide6/(Qt/)?plugins/(?!
        platforms/(lib)?q(windows|xcb|offscreen)\.
        | imageformats/(lib)?qjpeg\.  # For lesson pictures. PNG and BMP are built in.
        | position/qtposition_winrt\.
    )
    | onnxruntime/capi/(lib)?onnxruntime\.(dll|so)  # The Python module has its own copy.
    | (^|/)(ucrtbase|api-ms-win-[\w-]+)\.dll$  # Part of Windows 10.
    | pydicom/data/(charset_files|palettes)/  # Sample images.
    | pandas/io/formats/templates/
    """,
    re.VERBOSE,
)
VISUAL_CPP = re.compile(r"(msvcp140|vcruntime140)(_\w+)?\.dll", re.IGNORECASE)


def list_project_files():
    for package in PACKAGES:
        for path in sorted((CHECKOUT / package).rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                yield path.relative_to(CHECKOUT)


def list_project_modules():
    """Return every module's name, because commands, pages and readers are imported dynamically."""
    names = (
        ".".join(path.with_suffix("").parts)
        for path in list_project_files()
        if path.suffix == ".py"
    )
    return [name for name in names if not name.endswith(("__init__", "__main__"))]


def find_beat_detector_binary():
    directory = Path(find_spec("sleepecg").origin).parent
    compiled = (directory / f"_heartbeat_detection{suffix}" for suffix in EXTENSION_SUFFIXES)
    return str(next(path for path in compiled if path.exists())), "sleepecg"


def list_font_files():
    """Return the entries of the fonts. `Analysis` would treat a bracket in a name as a glob."""
    return [
        (f"{file.package}/{file.relative_path}", str(file.locate()), "DATA")
        for file in (TYPEFACE_FILE, ICON_FONT_FILE, ICON_NAMES_FILE)
    ]


def select_newest_runtime(binaries):
    """Keep only the newest Visual C++ runtime: ONNX Runtime crashes on Qt's older copy."""
    import pefile

    def read_file_version(path):
        info = pefile.PE(str(path)).VS_FIXEDFILEINFO[0]
        return info.FileVersionMS, info.FileVersionLS

    kept, copies = [], {}
    for entry in binaries:
        name = Path(entry[0]).name.lower()
        if VISUAL_CPP.fullmatch(name):
            copies.setdefault(name, []).append(Path(entry[1]))
        else:
            kept.append(entry)
    for name, paths in copies.items():
        paths += [
            directory / name for directory in (Path(sys.base_prefix), Path("C:/Windows/System32"))
        ]
        microsoft_copies = [
            path for path in paths if path.exists() and b"Wine " not in path.read_bytes()[:99]
        ]
        kept.append((name, str(max(microsoft_copies, key=read_file_version)), "BINARY"))
    return kept


def prefer_interpreter_libraries(binaries):
    """Use Python's own copy of a Linux library: `pyexpat` fails on the system's older libexpat."""
    directory = Path(sys.base_prefix) / "lib"
    return [
        (name, str(directory / name), kind)
        if kind == "BINARY" and name.startswith("lib") and (directory / name).is_file()
        else (name, source, kind)
        for name, source, kind in binaries
    ]


def write_windows_icon():
    target = str(WORK_DIRECTORY / "ictus.ico")
    if not QImage(str(CHECKOUT / "app" / "icon.png")).save(target):
        sys.exit(f"cannot write {target}")
    return target


def remove_unused_files(entries):
    return [entry for entry in entries if not UNUSED_FILES.search(entry[0].replace("\\", "/"))]


analysis = Analysis(
    [str(SPEC_DIRECTORY / "launch.py")],
    pathex=[str(CHECKOUT)],
    hiddenimports=list_project_modules(),
    excludes=EXCLUDED,
    binaries=[find_beat_detector_binary()],
    datas=[
        (str(CHECKOUT / path), str(path.parent))
        for path in list_project_files()
        if path.suffix != ".py"
    ],
)
binaries = remove_unused_files(analysis.binaries)
binaries = (select_newest_runtime if IS_WINDOWS else prefer_interpreter_libraries)(binaries)
font_files = list_font_files()
datas = [*remove_unused_files(analysis.datas), *font_files]
notices = write_notices(
    [*analysis.pure, *binaries, *font_files], WORK_DIRECTORY / "THIRD-PARTY-NOTICES.txt"
)
icon = write_windows_icon() if IS_WINDOWS else None
archive = PYZ(analysis.pure)
has_console = {"ictus": True, "ictusw": False} if IS_WINDOWS else {"ictus": True}
programs = [
    EXE(archive, analysis.scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in has_console.items()
]
COLLECT(*programs, binaries, datas, [(notices.name, str(notices), "DATA")], name="ictus")
