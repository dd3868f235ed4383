import re
import tomllib
from datetime import datetime

import msgspec
import pytest

from ingest.core.errors import InputError
from models.triage.protocol import BUNDLED_PROTOCOL_DIRECTORY, load_protocol
from tests.models.sample_paths import PROTOCOL_V1_PATH


def write_edited_protocol(tmp_path, old, new):
    text = PROTOCOL_V1_PATH.read_text(encoding="utf-8")
    assert old in text
    path = tmp_path / "edited.toml"
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    return path


def contains_values(loaded, written):
    if isinstance(written, dict):
        return all(contains_values(loaded[key], value) for key, value in written.items())
    if isinstance(written, list):
        return all(contains_values(*pair) for pair in zip(loaded, written, strict=True))
    return loaded in (written, str(written))


def test_a_version_1_file_loads_completely():
    written = tomllib.loads(PROTOCOL_V1_PATH.read_text(encoding="utf-8"))
    assert contains_values(msgspec.to_builtins(load_protocol(PROTOCOL_V1_PATH)), written)


def test_the_episode_settings_have_defaults_and_load_from_version_2():
    old, new = map(load_protocol, (PROTOCOL_V1_PATH, PROTOCOL_V1_PATH.with_stem("protocol-v2")))
    assert (old.scale.examination, old.targets.on_scene_minutes) == ("worst", 15)
    assert (new.scale.examination, new.targets.on_scene_minutes) == ("latest", 20)


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ('"monday", "tuesday", "wednesday"', '"Lunes", "martes", "MIÉRCOLES"'),
        ("[2027-01-06]", '["6 de enero de 2027"]'),
    ],
)
def test_a_rota_may_be_typed_in_spanish(tmp_path, clean, typed):
    assert load_protocol(write_edited_protocol(tmp_path, clean, typed)) == load_protocol(
        PROTOCOL_V1_PATH
    )


@pytest.mark.parametrize(
    ("clean", "typed", "cause"),
    [
        ("[2027-01-06]", '["06/01/2027"]', "ambiguous"),
        ("changes_at_hour = 8", "changes_at_hour = -1", "must be at least 0, not -1"),
    ],
)
def test_an_invalid_rota_error_names_its_cause(tmp_path, clean, typed, cause):
    with pytest.raises(InputError, match=cause):
        load_protocol(write_edited_protocol(tmp_path, clean, typed))


@pytest.mark.parametrize(("name", "cut_off"), [("madrid-direct", 2), ("race", 5)])
def test_bundled_protocols_have_no_hospitals_or_limits(name, cut_off):
    protocol = load_protocol(name)
    assert protocol.scale.cut_off == cut_off
    assert protocol.hospitals == ()
    assert protocol.travel.max_total_minutes is protocol.case_mix is None


def test_the_commented_out_examples_are_valid(tmp_path):
    text = (BUNDLED_PROTOCOL_DIRECTORY / "madrid-direct.toml").read_text(encoding="utf-8")
    (tmp_path / "on.toml").write_text(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text), encoding="utf-8")
    protocol = load_protocol(tmp_path / "on.toml")
    assert protocol.case_mix_proportions["lvo"] == pytest.approx(0.327)
    assert len(protocol.hospitals) == len(protocol.rota.duties) == 1


@pytest.mark.parametrize(
    ("timestamp", "names"),
    [
        ("2027-01-04T12:00", ["Centre A"]),  # Monday
        ("2027-01-06T12:00", ["Centre B"]),  # A Wednesday with a dated duty
        ("2027-01-14T07:59", ["Centre A"]),  # Thursday, before the change
        ("2027-01-14T08:00", ["Centre B"]),
        ("2027-01-10T12:00", []),  # No duty covers Sunday
    ],
)
def test_rota(timestamp, names):
    on_call = load_protocol(PROTOCOL_V1_PATH).list_on_call_centres(
        datetime.fromisoformat(timestamp)
    )
    assert [hospital.name for hospital in on_call] == names


def test_the_scale_name_is_normalized(tmp_path):
    path = write_edited_protocol(tmp_path, '"madrid_direct"', '"Madrid-DIRECT"')
    assert load_protocol(path) == load_protocol(PROTOCOL_V1_PATH)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("format_version = 1", "format_version = 3", "3"),
        ("cut_off = 2", 'examination = "first"', "scale.examination"),
        ('"madrid_direct"', '"gcs"', "scale.name"),
        ("cut_off = 2", "cut_off = 5", "from 1 to 4"),
        ("max_extra_minutes", "max_extra_minuts", "max_extra_minuts"),
        ("lvo = 10", "lvo = 0", "lvo"),
        ("lvo = 10", "lvo = nan", "lvo"),
        ('name = "Centre B"', 'name = "Centre A"', "listed twice"),
        ('hospital = "Centre A"', 'hospital = "Unit C"', "not a listed thrombectomy centre"),
        ('weekdays = ["monday", "tuesday", "wednesday"]', "", "no weekdays"),
    ],
)
def test_mistakes_name_the_file_and_the_cause(tmp_path, old, new, expected):
    with pytest.raises(InputError, match=rf"edited\.toml.*{expected}"):
        load_protocol(write_edited_protocol(tmp_path, old, new))
