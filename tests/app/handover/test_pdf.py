import io
import re

import pytest
from fhir.resources.R4B.bundle import Bundle
from pypdf import PdfReader
from PySide6.QtGui import QImage

from app.handover.fhir import build_fhir_bundle
from app.handover.pdf import render_handover_pdf
from app.handover.qr import QrView
from app.handover.text import build_radio_text
from app.i18n import set_language
from ingest.cases.case import Case
from ingest.cases.events import (
    Answered,
    OutcomeRecorded,
)
from tests.app.handover.episodes import (
    at,
    build_handover,
    make_basilar_case,
    make_crowded_case,
    make_episode,
    make_longest_case,
    make_typical_case,
    make_wake_up_case,
)
from tests.app.handover.readers import (
    build_fhir_resources,
    decode_qr_code,
    extract_pdf_pages,
    extract_pdf_text,
    filter_by_code,
)
from tests.models.example_forms import LEFT_MCA

pytestmark = pytest.mark.usefixtures("qapp")


def test_a_simple_case_is_one_page_without_a_chart():
    [page] = extract_pdf_pages(
        render_handover_pdf(build_handover(make_typical_case(), unit_name="UVI 12"))
    )
    for phrase in (
        "UVI 12",
        "72-year-old woman",
        "4 · No movement",
        "Not examined: questions",
        "Page 1 of 1",
    ):
        assert phrase in page
    assert "Pressure 152/84 mmHg" in page
    assert "Exam 1" not in page  # A marker of the chart.


def test_a_crowded_case_has_the_whole_record_in_order():
    pages = extract_pdf_pages(render_handover_pdf(build_handover(make_crowded_case())))
    assert len(pages) > 1
    assert all("CIPA-77" in page and f"of {len(pages)}" in page for page in pages)
    text = " ".join(pages)
    phrases = (
        "<i>penicillin</i>",
        "CRITICAL",
        "TIMELINE",
        "10:02 Glucose 48 mg/dL",
        "10:05 Pressure 226/124",
        "10:21 Antihypertensive given",
        "EXAMINATIONS",
        "9, not valid 1, negative 9, positive",
        "600 000 000",
        "VITALS",
        "Exam 3",
        "QRS 92 ms",
        "25 mm/s",
        "<b>Núñez</b> & son",
    )
    indices = [text.index(phrase) for phrase in phrases]
    assert indices == sorted(indices)


def test_long_notes_run_onto_more_pages_whole():
    set_language("es")
    text = extract_pdf_text(render_handover_pdf(build_handover(make_longest_case())))
    assert text.count("ñandú") == 2000
    assert "Last known well" not in text


@pytest.mark.parametrize(
    ("case_factory", "language"), [(make_wake_up_case, "en"), (make_longest_case, "es")]
)
def test_the_qr_code_on_screen_and_paper_reads_back_as_the_radio_text(
    qtbot, case_factory, language
):
    set_language(language)
    handover = build_handover(case_factory())
    view = QrView(build_radio_text(handover))
    qtbot.addWidget(view)
    view.resize(700, 600)
    assert decode_qr_code(view.grab().toImage()) == build_radio_text(handover)
    page, *_ = PdfReader(io.BytesIO(render_handover_pdf(handover))).pages
    assert decode_qr_code(QImage.fromData(page.images[0].data)) == build_radio_text(handover)


def test_no_format_gives_a_probability_for_what_the_model_never_met():
    handover = build_handover(make_episode(LEFT_MCA, glucose=40), with_model=True)
    assert "%" not in build_radio_text(handover) + extract_pdf_text(render_handover_pdf(handover))
    assert b"RiskAssessment" not in build_fhir_bundle(handover)


def test_an_estimate_that_rests_on_assumptions_is_handed_over_as_uncertain():
    handover = build_handover(make_basilar_case(), with_model=True)
    assert "%" not in build_radio_text(handover)
    assert "uncertain" in extract_pdf_text(render_handover_pdf(handover)).lower()
    assert b"rests mostly on assumptions" in build_fhir_bundle(handover)


def test_every_format_states_the_evidence_marks_fiction_and_holds_no_prognosis():
    case = make_wake_up_case(marshall=3, c5_left=2, pupils_reactive=1)
    case.add_event(OutcomeRecorded("hemorrhage", at=at(11)))
    case.fictional = True
    handover = build_handover(case, with_model=True)
    formats = (
        build_radio_text(handover),
        extract_pdf_text(render_handover_pdf(handover)),
        build_fhir_bundle(handover).decode(),
    )
    assert all("Large-vessel occlusion" in text for text in formats[1:])
    for text in formats:
        assert ("simulated evidence" in text.lower()) == ("large-vessel" in text.lower())
        assert "FICTIONAL" in text
        assert not any(
            word in text.lower() for word in ("marshall", "c5_left", "pupil", "diagnosis")
        )


@pytest.mark.parametrize("known", [{}, {"age": 70}])
def test_no_format_gives_the_lower_bound_that_the_screen_hides(known):
    handover = build_handover(Case([Answered({"gaze": 0, **known}, at=at(0))]))
    [scale] = filter_by_code(build_fhir_resources(handover), "madrid_direct")
    assert scale["valueRange"] == {"high": {"value": 3}}
    Bundle.model_validate_json(build_fhir_bundle(handover))
    text = extract_pdf_text(render_handover_pdf(handover))
    assert "Madrid-DIRECT at most 3" in text
    assert not re.search(r"[-−]\d+–3", text + build_radio_text(handover))
