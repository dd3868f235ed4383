"""Write a data directory with release 0.1.0's own code, for the upgrade check.

It runs with that release's source tree as its argument, so it uses that release's names.
"""

import sys
from contextlib import closing
from pathlib import Path

source_directory = Path(sys.argv[1])
sys.path.insert(0, str(source_directory))

from app.cases.store import CaseStore  # noqa: E402
from app.installed import install  # noqa: E402
from app.settings import Settings, save_settings  # noqa: E402
from ingest.cases.case import Case  # noqa: E402
from ingest.cases.events import Answered  # noqa: E402
from ingest.home import home  # noqa: E402
from ingest.times import now  # noqa: E402

FORM = {"age": 74, "face": 2, "gaze": 2, "commands": 2, "arm_right": 4, "leg_right": 4}

install(source_directory / "models" / "protocols" / "race.toml")
install(source_directory / "models" / "bundled" / "triage.ictus")
save_settings(Settings(language="es"), home() / "settings.json")
with closing(CaseStore(home())) as store:
    case = Case()
    store.make_current(case)
    case.add(Answered(FORM | {"arm_left": 0, "leg_left": 0}, at=now()))
    sys.exit(str(store.problem) if store.problem else 0)
