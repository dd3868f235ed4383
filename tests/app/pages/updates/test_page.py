import hashlib
import json
import shutil
from datetime import date
from zipfile import ZipFile

import pytest
from msgspec import Struct, structs

from app.i18n import tr
from app.pages.updates.protocol_description import describe_protocol
from app.storage import model_registry
from app.widgets.dialog import list_open_dialogs
from ingest.cases.events import Answered
from models.bundle_paths import BUNDLED_DIRECTORY
from models.region.paths import DEMO_REGION_PATH
from models.triage.protocol import (
    BUNDLED_PROTOCOL_DIRECTORY,
    DutyHours,
    Hospital,
    ModelRule,
    RegionalCaseMix,
    Rota,
    RotaDuty,
    Transfer,
    load_protocol,
)
from tests.app.storage.test_model_registry import ROTA_WITHOUT_WEEKEND
from tests.app.support.interaction import collect_text, get_topmost_widget, tap_buttons
from tests.app.support.layout_checks import SCREEN_SIZES, find_layout_errors, process_events
from tests.models.bundle_builders import (
    edit_bundle_file,
    write_triage_bundle,
    write_validated_bundle,
)

METRICS = {"auc": {"lvo": {"value": 0.8712, "low": 0.83, "high": 0.91}}, "method": "300 held out"}


def write_bundle_copy(directory, version, source="triage", **changes):
    """Copy the bundled model `source`, with `version` and `changes` in its manifest."""
    path = directory / f"{version}.ictus"
    shutil.copyfile(BUNDLED_DIRECTORY / f"{source}.ictus", path)
    edit_bundle_file(path, lambda manifest, _: manifest.update({"version": version} | changes))
    return path


def write_protocol(directory, cut_off=4, extra_toml=""):
    path = directory / "ours.toml"
    text = (BUNDLED_PROTOCOL_DIRECTORY / "race.toml").read_text("utf-8")
    path.write_text(text.replace("cut_off = 5", f"cut_off = {cut_off}") + extra_toml, "utf-8")
    return path


def get_visible_text(window):
    process_events()
    return collect_text(get_topmost_widget(window))


def test_a_bundle_is_picked_compared_installed_and_rolled_back(window, tmp_path, monkeypatch):
    write_bundle_copy(tmp_path, "v2", evidence="patients", metrics=METRICS)
    bundled_manifest = window.workspace.bundle.manifest
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    window.show_page("updates")
    tap_buttons(window, "Install from a file", "v2.ictus")
    for expected in ("Simulated evidence", "Patient evidence", "0.87 (0.83–0.91)", "300 held out"):
        assert expected in get_visible_text(window)
    assert "step down" not in get_visible_text(window)
    assert window.workspace.bundle.manifest == bundled_manifest
    tap_buttons(window, "Install")
    assert window.workspace.triage.model.version == "v2"
    tap_buttons(window, "Roll back")
    assert "A step down in evidence" in get_visible_text(window)
    tap_buttons(window, "Roll back")
    assert window.workspace.triage.model == bundled_manifest


def test_simulated_metrics_are_hidden_and_an_evidence_downgrade_is_flagged(window, tmp_path):
    model_registry.install_file(
        write_bundle_copy(tmp_path, "real", evidence="patients", metrics={})
    )
    window.open_path(write_bundle_copy(tmp_path, "made-up", evidence="simulated", metrics=METRICS))
    assert "A step down in evidence" in get_visible_text(window)
    assert "not accuracy" in get_visible_text(window)
    assert "0.87" not in get_visible_text(window)


@pytest.mark.parametrize(
    "modify_file", [lambda path: write_protocol(path.parent, 9), lambda p: p.unlink()]
)
def test_the_file_installed_is_the_one_that_was_shown(window, tmp_path, modify_file):
    window.open_path(path := write_protocol(tmp_path, 4))
    modify_file(path)
    tap_buttons(window, "Install")
    assert window.workspace.protocol.scale.cut_off == 4


@pytest.mark.parametrize("name", ["cut.ictus", "cut.toml", "gone.ictus"])
def test_a_file_that_fails_its_check_changes_nothing(window, tmp_path, name):
    (tmp_path / "cut.ictus").write_bytes((BUNDLED_DIRECTORY / "triage.ictus").read_bytes()[:5000])
    (tmp_path / "cut.toml").write_text('format_version = 1\nname = "Half', "utf-8")
    window.open_path(tmp_path / name)
    assert f"Nothing was changed. {name}: " in get_visible_text(window)
    assert not list_open_dialogs(window)
    assert not any(slot.installed_paths for _, slot in model_registry.iter_named_slots())


def test_installed_protocol_applies_to_the_live_case(window):
    window.workspace.add_event(Answered({"gaze": 2}))
    window.show_page("updates")
    tap_buttons(window, "Protocols that come with Ictus", "RACE (version 1)")
    differing, same = get_visible_text(window).split("The same in both")
    assert "Scale\nMadrid-DIRECT\nRACE\nPositive from\n2\n5" in differing
    assert "Thrombolysis window\n4.5 h" in same
    assert "The live patient will be judged again" in get_visible_text(window)
    tap_buttons(window, "Install")
    assert window.workspace.triage.protocol.name == "RACE"
    tap_buttons(window, "Protocols that come with Ictus", "RACE (version 1)")
    assert "installed already" in get_visible_text(window)


def test_a_model_that_would_lead_is_announced(window, tmp_path):
    validated = write_validated_bundle(tmp_path / "validated.ictus")
    rule = f'[model]\nlead_from_probability = 0.4\nbundle_sha256 = "{validated.sha256}"\n'
    model_registry.install_file(write_protocol(tmp_path, cut_off=5, extra_toml=f"\n{rule}"))
    window.show_page("updates")
    assert "not in use yet" in get_visible_text(window)
    tap_buttons(window, "Use them now")
    window.open_path(write_bundle_copy(tmp_path, "v2", evidence="patients", metrics={"auc": [1]}))
    assert "has no local validation" in get_visible_text(window)
    assert "the model will choose the destination" not in get_visible_text(window)
    window.open_path(validated.path)
    assert "the model will choose the destination" in get_visible_text(window)
    assert "100 patients with LVO and 100 without" in get_visible_text(window)


def test_a_rota_gap_is_named_before_installing(window, tmp_path):
    window.open_path(write_protocol(tmp_path, extra_toml=ROTA_WITHOUT_WEEKEND))
    assert "no centre on call on Saturday, Sunday." in get_visible_text(window)
    assert "passed its checks" not in get_visible_text(window)
    assert not model_registry.get_protocol_slot().installed_paths


def test_a_bundle_that_ignores_the_examination_is_reported_before_installing(window, tmp_path):
    window.open_path(write_triage_bundle(tmp_path / "age.ictus", {"age": 0.01, "gaze": 0}).path)
    assert "ignores the examination" in get_visible_text(window)
    assert "passed its checks" not in get_visible_text(window)


def test_a_damaged_model_can_be_rolled_back(window, tmp_path):
    model_registry.install_file(write_bundle_copy(tmp_path, "v2")).current_path.write_bytes(b"")
    window.workspace.reload_model_and_protocol()
    assert window.workspace.bundle is None
    window.show_page("updates")
    assert "000001.ictus: " in get_visible_text(window)
    tap_buttons(window, "Roll back", "Roll back")
    assert window.workspace.bundle is not None


def test_a_new_prognosis_model_is_added_and_removed(window, tmp_path):
    before = model_registry.list_prognosis_bundle_paths()
    window.open_path(write_bundle_copy(tmp_path, "v2", "stroke-mortality", name="ours"))
    tap_buttons(window, "Install")
    assert len(model_registry.list_prognosis_bundle_paths()) == len(before) + 1
    tap_buttons(window, "Roll back")
    assert "will be removed" in get_visible_text(window)
    tap_buttons(window, "Roll back")
    assert model_registry.list_prognosis_bundle_paths() == before


def test_a_region_is_installed_compared_with_the_protocol_and_rolled_back(window, tmp_path, qtbot):
    path, routing = tmp_path / "ours.ictusregion", window.workspace.routing
    with ZipFile(DEMO_REGION_PATH) as source:
        members = {name: source.read(name) for name in source.namelist()}
    manifest = json.dumps(json.loads(members["manifest.json"]) | {"is_demo": False}).encode()
    checksums = json.loads(members["checksums.json"])
    checksums["manifest.json"] = hashlib.sha256(manifest).hexdigest()
    members |= {"manifest.json": manifest, "checksums.json": json.dumps(checksums)}
    with ZipFile(path, "w") as copy:
        for name, data in members.items():
            copy.writestr(name, data)
    window.workspace.update_settings(position_source="off")
    window.show_page("updates", path)
    assert "which the protocol does not list" in get_visible_text(window)
    tap_buttons(window, "Install")
    qtbot.waitUntil(lambda: routing.installed_region is not None)
    assert "which the protocol does not list" in get_visible_text(window)
    assert "does not match" in get_visible_text(window)
    tap_buttons(window, "Roll back", "Roll back")
    assert routing.installed_region is None
    assert "does not match" not in get_visible_text(window)


def iter_variations(value):
    """Yield copies of `value`, each with one setting changed."""
    if isinstance(value, Struct):
        for name, part in structs.asdict(value).items():
            if name != "format_version":
                yield from (structs.replace(value, **{name: new}) for new in iter_variations(part))
    elif isinstance(value, tuple):
        yield from ((new,) for new in iter_variations(value[0]))
    elif isinstance(value, str):
        others = {
            "race": "lams",
            "worst": "latest",
            "monday": "friday",
            "thrombectomy_centre": "general",
        }
        yield others.get(value, value + "x")
    elif isinstance(value, date):
        yield date(2030, 1, 1)
    else:
        yield not value if isinstance(value, bool) else (value or 0) + 1


def test_every_protocol_setting_appears_in_the_description():
    protocol = structs.replace(
        load_protocol("race"),
        case_mix=RegionalCaseMix(20, 30, 20, 30),
        model=ModelRule(0.4, "0" * 64),
        hospitals=(
            Hospital(
                "A",
                "thrombectomy_centre",
                latitude=40,
                longitude=-3,
                duty_hours=(DutyHours(8, 15, ("monday",)),),
            ),
        ),
        transfers=(Transfer("B", "A", 20),),
        rota=Rota(8, (RotaDuty("A", ("monday",), (date(2027, 5, 1),)),)),
    )
    changed = list(iter_variations(protocol))
    assert len(changed) > 30
    assert [
        other for other in changed if describe_protocol(other) == describe_protocol(protocol)
    ] == []


@pytest.mark.parametrize("language", ["en", "es"])
def test_comparisons_fit(window, tmp_path, language):
    window.workspace.update_settings(language=language)
    window.workspace.add_event(Answered({"gaze": 2}))
    model_registry.install_file(
        write_bundle_copy(tmp_path, "real", evidence="patients", metrics=METRICS)
    )
    for path in (write_bundle_copy(tmp_path, "made-up"), write_protocol(tmp_path)):
        window.open_path(path)
        for size in SCREEN_SIZES:
            window.resize(*size)
            assert find_layout_errors(window) == []
        tap_buttons(window, tr("Cancel"))
