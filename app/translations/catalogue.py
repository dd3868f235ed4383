"""Keeps the Spanish catalogue consistent with the templates in the source."""

import ast
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from string import Formatter

from app.i18n import TRANSLATIONS, read_catalogue
from ingest.core.atomic_write import write_atomically
from models.bundle import read_manifest
from models.bundle_paths import BUNDLE_SUFFIX

SPANISH_CATALOGUE_PATH = TRANSLATIONS / "es.json"
_ROOT = TRANSLATIONS.parents[1]
_PACKAGES = ("ingest", "models", "app")


def collect_source_texts(root: Path = _ROOT) -> list[str]:
    """Return each `Message` and `tr` template and each bundled model card text under `root`."""
    files = (path for package in _PACKAGES for path in sorted((root / package).rglob("*.py")))
    texts = [text for path in files for text in _iter_templates(path)]
    for path in sorted((root / "models" / "bundled").glob(f"*{BUNDLE_SUFFIX}")):
        manifest = read_manifest(path)
        card = (manifest.title, manifest.outcome, manifest.population, *manifest.limits)
        texts += filter(None, (*card, *(variant.label for variant in manifest.variants)))
    return list(dict.fromkeys(texts))


def _iter_templates(path: Path) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        match node:
            case ast.Call(ast.Name("Message" | "tr"), [ast.Constant(str(template)), *_]):
                yield template


def parse_placeholders(template: str) -> set[tuple[str, str | None]]:
    """Return the name and format specification of each placeholder in `template`."""
    return {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None}


def update_catalogue(
    additions: Mapping[str, str], path: Path = SPANISH_CATALOGUE_PATH, root: Path = _ROOT
) -> list[str]:
    """Rewrite the catalogue at `path` for the source under `root`, with `additions` filled in.

    Entries that the source no longer uses are dropped. Returns the untranslated templates.
    """
    known = (read_catalogue(path) if path.exists() else {}) | {
        source: translation for source, translation in additions.items() if translation
    }
    catalogue = {source: known.get(source, "") for source in sorted(collect_source_texts(root))}
    write_atomically(path, f"{json.dumps(catalogue, ensure_ascii=False, indent=0)}\n".encode())
    return [source for source, translation in catalogue.items() if not translation]
