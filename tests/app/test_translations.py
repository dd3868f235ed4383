import pytest

from app.formatting import format_duration, format_number, format_percent
from app.i18n import localise, read_catalogue, set_language, tr, translate
from app.translations.catalogue import (
    SPANISH_CATALOGUE_PATH,
    collect_source_texts,
    parse_placeholders,
    update_catalogue,
)
from ingest.core.message import Message

FIX_HINT = "run `python -m app.translations`"


@pytest.fixture(scope="module")
def texts():
    return collect_source_texts()


@pytest.fixture(autouse=True)
def use_spanish():
    set_language("es")
    yield
    set_language("en")


def test_every_text_has_a_spanish_translation_with_the_same_placeholders(texts):
    catalogue = read_catalogue(SPANISH_CATALOGUE_PATH)
    assert len(texts) > 300
    assert [text for text in texts if not catalogue.get(text)] == [], FIX_HINT
    assert [
        text for text in texts if parse_placeholders(text) != parse_placeholders(catalogue[text])
    ] == []


def test_every_translation_is_used_once_spanish_is_set():
    assert {
        source_text: translation
        for source_text, translation in read_catalogue(SPANISH_CATALOGUE_PATH).items()
        if translation and translate(source_text) != translation
    } == {}, FIX_HINT


def test_spanish_writes_a_decimal_comma_in_numbers_alone():
    assert format_number(5.5) == "5,5"
    assert tr("{file} {value:.2f}.", file="a.xml", value=0.5) == "a.xml 0,50."
    set_language("en")
    assert format_number(5.5) == "5.5"


def test_a_message_is_translated_with_those_inside_it_but_typed_text_is_not():
    inner = Message("Ask next: {question}", question=Message("Gaze"))
    assert localise(inner) == "Explore ahora: Mirada"
    assert localise(Message("Ask next: {question}", question="Gaze {0}")).endswith(": Gaze {0}")


def test_rounding_never_shows_certainty_or_a_minute_that_has_not_passed():
    assert [format_percent(p)[:-2] for p in (0.004, 0.684, 0.996)] == ["<1", "68", ">99"]
    assert [format_duration(m) for m in (59.9, 60, 102)] == ["59 min", "1 h", "1 h 42 min"]


def test_updating_lists_new_texts_keeps_translations_and_drops_old_ones(tmp_path):
    (tmp_path / "app").mkdir()
    source, catalogue_path = tmp_path / "app" / "page.py", tmp_path / "es.json"
    source.write_text('tr("Old")\nMessage("90° \\"up\\"" " {x}", x=1)', encoding="utf-8")
    assert update_catalogue({'90° "up" {x}': "90° «arriba» {x}"}, catalogue_path, tmp_path) == [
        "Old"
    ]
    source.write_text(source.read_text("utf-8").replace("Old", "New"), encoding="utf-8")
    assert update_catalogue({}, catalogue_path, tmp_path) == ["New"]
    assert read_catalogue(catalogue_path)['90° "up" {x}'] == "90° «arriba» {x}"
