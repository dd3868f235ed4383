from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest

from app.pages.ecg.page import EcgPage
from app.session.workspace import Workspace
from app.widgets.ecg_painter import (
    BASELINES_MM,
    LEFT_MARGIN_MM,
    PAGE_SIZE_MM,
    find_unlabelled_leads,
    paint_twelve_lead,
)
from app.widgets.theme import apply_theme
from ingest.cases.events import RecordingAttached
from ingest.core.times import get_current_time, to_wall_clock
from ingest.recording import Recording, TwelveLeadEcg, to_timedelta
from ingest.schema.signals import LEADS
from tests.app.support.interaction import collect_text, tap_buttons
from tests.app.support.layout_checks import find_layout_errors

FLAT_TRACE = np.zeros(5000, np.float32)


@pytest.fixture
def workspace(qapp):
    apply_theme(night=False)
    workspace = Workspace()
    yield workspace
    workspace.close()


@pytest.fixture
def page(qtbot, workspace):
    leads = dict.fromkeys(LEADS, FLAT_TRACE)
    first = TwelveLeadEcg(
        to_wall_clock(get_current_time()) - to_timedelta(300), 500, leads, {"ecg_qrs": 92}
    )
    second = replace(first, taken_at=first.taken_at + to_timedelta(120), statements=("<b>AF</b>",))
    workspace.add_event(
        RecordingAttached.from_recording(
            Recording(twelve_leads=(first, replace(second, rhythm=0.9)))
        )
    )
    page = EcgPage(workspace)
    qtbot.addWidget(page)
    page.resize(1024, 700)
    page.show()
    return page


def test_a_millivolt_is_ten_millimetres_and_a_second_twenty_five(qapp):
    pulse = FLAT_TRACE.copy()
    pulse[4000:4500] = 1.5  # From 8 s to 9 s, within the fourth column.
    image = QImage((PAGE_SIZE_MM * 10).toSize(), QImage.Format.Format_Grayscale8)
    with QPainter(image) as painter:
        ecg = TwelveLeadEcg(
            to_wall_clock(get_current_time()), 500, dict.fromkeys(LEADS, FLAT_TRACE) | {"V4": pulse}
        )
        paint_twelve_lead(painter, QRectF(image.rect()), ecg)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    top = (
        np.flatnonzero(pixels[(BASELINES_MM[0] - 15) * 10, : image.width()] < 60) / 10
        - LEFT_MARGIN_MM
    )
    assert (top.min(), top.max()) == pytest.approx((200, 225), abs=0.3)
    assert len(top) == pytest.approx(250, abs=5)


@pytest.mark.parametrize("seconds", [2.5, 4, 5, 6, 8, 10])
def test_every_lead_of_a_short_ecg_is_drawn_across_its_column(qapp, seconds):
    square_wave = np.resize(np.repeat([1.0, -1.0], 50), round(500 * seconds)).astype(np.float32)
    ecg = TwelveLeadEcg(to_wall_clock(get_current_time()), 500, dict.fromkeys(LEADS, square_wave))
    image = QImage((PAGE_SIZE_MM * 4).toSize(), QImage.Format.Format_Grayscale8)
    with QPainter(image) as painter:
        paint_twelve_lead(painter, QRectF(image.rect()), ecg)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    for baseline_mm in BASELINES_MM[:3]:
        # The wave crosses its baseline every 2.5 mm, and each column is 62.5 mm wide.
        row = pixels[baseline_mm * 4, LEFT_MARGIN_MM * 4 :][:1000]
        assert (row.reshape(-1, 25).min(axis=1) < 150).all()


def test_lead_with_label_outside_the_view_is_relabelled():
    assert not list(find_unlabelled_leads(QRectF(QPointF(), PAGE_SIZE_MM)))
    assert [lead for lead, _ in find_unlabelled_leads(QRectF(100, 50, 80, 45))] == [
        "aVL",
        "aVF",
        "V2",
    ]


def test_the_newest_is_shown_and_an_earlier_one_can_be_chosen(page):
    for expected in (
        "12-lead 2 of 2",
        "QRS\xa092\xa0ms",
        "unconfirmed: <b>AF</b>",
        "irregular. Look",
    ):
        assert expected in collect_text(page)
    assert not find_layout_errors(page)
    tap_buttons(page, "Earlier")
    assert "12-lead 1 of 2" in collect_text(page)
    assert "unconfirmed" not in collect_text(page)


def test_buttons_zoom_and_a_drag_stops_at_the_papers_edge(page):
    collect_text(page)
    initial_rect = page.view.get_paper_rect()
    assert QRectF(page.view.rect()).adjusted(-1, -1, 1, 1).contains(initial_rect)
    tap_buttons(page, "Zoom in", "Zoom in")
    assert page.view.get_paper_rect().width() == pytest.approx(2 * initial_rect.width())
    QTest.mousePress(page.view, Qt.MouseButton.LeftButton, pos=QPoint(5, 5))
    QTest.mouseMove(page.view, QPoint(900, 400))
    QTest.mouseRelease(page.view, Qt.MouseButton.LeftButton)
    assert page.view.get_paper_rect().topLeft().toPoint() == QPoint(0, 0)
    tap_buttons(page, "Whole ECG")
    assert page.view.zoom == 1


def test_pinch_zooms_around_the_touch_midpoint(page):
    def get_anchor_fraction():
        paper = view.get_paper_rect()
        return (QPointF(400, 250) - paper.topLeft()).x() / paper.width()

    view, device = page.view, QTest.createTouchDevice()
    collect_text(page)
    before = get_anchor_fraction()
    for action, offset in (("press", 50), ("move", 100), ("move", 150), ("release", 150)):
        touch = QTest.touchEvent(view, device, False)
        for touch_id, side in enumerate((-1, 1)):
            getattr(touch, action)(touch_id, QPoint(400 + side * offset, 250), view)
        touch.commit()
    assert view.zoom == pytest.approx(3)
    assert get_anchor_fraction() == pytest.approx(before, abs=0.005)


def test_new_case_clears_the_previous_ecg(page, workspace):
    collect_text(page)
    ecg_image = page.view.grab().toImage()
    workspace.start_new_case()
    assert "No 12-lead" in collect_text(page)
    assert "QRS" not in collect_text(page)
    blank_image = page.view.grab().toImage()
    assert blank_image.pixel(300, 200) == blank_image.pixel(0, 0) != ecg_image.pixel(300, 200)
