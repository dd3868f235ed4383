"""A summary of the service's controls on this tablet, for `ictus service status` and support."""

from app.storage.service.enrolment import load_enrolled_key
from app.storage.service.pin import has_pin
from app.storage.settings import load_tablet_settings
from ingest.core.errors import InputError


def describe_service() -> dict[str, str]:
    """Return the enrolment, PIN, classroom mode and retention as English text, keyed by label."""
    try:
        key = load_enrolled_key()
        enrolment = f"{key.name} ({key.fingerprint})" if key else "none"
    except InputError as error:
        enrolment = str(error)
    settings = load_tablet_settings()
    days = settings.retention_days
    return {
        "Enrolled key": enrolment,
        "PIN": "set" if has_pin() else "not set",
        "Classroom mode": "on" if settings.is_classroom else "off",
        "Retention": f"{days} days after a complete export" if days else "off",
    }
