"""Storage, the radio text and FHIR work in a process that never imports Qt."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import importlib, json, pkgutil, sys
from pathlib import Path

import app.storage
from app.handover.fhir import build_fhir_bundle
from app.handover.text import Handover, build_radio_text
from app.i18n import set_language
from app.session.demo_patients import DEMO_PATIENTS
from app.storage.case_store import CaseStore
from app.storage.key_store import FileKeyStore
from app.storage.model_registry import load_active_bundle, load_active_protocol
from app.storage.search_query import parse_search_query
from ingest.core.times import get_current_time
from models.triage.result import compute_triage

for module in pkgutil.iter_modules(app.storage.__path__, "app.storage."):
    importlib.import_module(module.name)
set_language("es")
store = CaseStore(Path(sys.argv[1]), FileKeyStore())
store.import_cases([DEMO_PATIENTS["occlusion"].build_case(get_current_time())])
[summary] = store.list_summaries(parse_search_query("mujer"))
state = store.load_case(summary.id).get_state()
store.close()
result = compute_triage(state.observe(), load_active_bundle(), load_active_protocol(), {})
handover = Handover(result, state)
print(json.dumps({
    "radio_text": build_radio_text(handover),
    "fhir": json.loads(build_fhir_bundle(handover)),
    "qt_modules": [name for name in sys.modules if name.startswith(("PySide6", "shiboken6"))],
}))
"""


def test_stored_case_is_handed_over_in_spanish_without_qt(tmp_path):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, tmp_path],
        cwd=Path(__file__).parents[2],
        stdout=subprocess.PIPE,
        check=True,
    )
    output = json.loads(process.stdout)
    assert output["qt_modules"] == []
    assert "74 años" in output["radio_text"]
    communication = output["fhir"]["entry"][-1]["resource"]
    assert communication["payload"] == [{"contentString": output["radio_text"]}]
