"""A region's properties as labelled text, for display and comparison."""

from app.i18n import tr
from models.region.manifest import RegionManifest


def format_region_name(manifest: RegionManifest) -> str:
    """Return the name of the region, with the date on which it was built."""
    return f"{manifest.name} · {manifest.built_on.isoformat()}"


def describe_region(manifest: RegionManifest) -> dict[str, str]:
    """Return the translated properties of `manifest`, keyed by label."""
    source_date = manifest.source_date.isoformat() if manifest.source_date else ""
    return {
        tr("Name"): format_region_name(manifest),
        tr("Map data"): "\n".join(
            filter(None, (manifest.source_name, source_date, manifest.attribution))
        ),
        tr("Routing engine"): manifest.engine,
        **{
            tr("Hospital: {name}", name=item.name): f"{item.latitude:.5f}, {item.longitude:.5f}"
            for item in manifest.hospitals
        },
    }
