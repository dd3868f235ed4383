"""Computes the explanation and the model's next question off the GUI thread."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from app.session.task_runner import TaskRunner
from ingest.schema.catalogue import EXAMINATION_FIELDS, FIELDS
from models.bundle import Bundle
from models.triage.result import TriageResult

if TYPE_CHECKING:
    from models.ask_next import RankedQuestion
    from models.explain import Explanation

_REPAINT_DELAY_MS = 4
_STARTUP_DELAY_MS = 80
_POLL_INTERVAL_MS = 2


@dataclass(frozen=True)
class ModelAdvice:
    """The explanation of an estimate, and the most informative unanswered question."""

    explanation: Explanation | None = None
    question: RankedQuestion | None = None


def get_target_class(triage: TriageResult) -> str:
    """Return the class to display first: `lvo`, or the first class of a model without it."""
    classes = triage.model.classes if triage.model else ("lvo",)
    return "lvo" if "lvo" in classes else classes[0]


def compute_advice(triage: TriageResult, bundle: Bundle) -> ModelAdvice:
    """Return the explanation and next question for `triage`, computed with `bundle`."""
    from models.ask_next import ask_next
    from models.explain import explain

    columns = triage.routing_examination.observation.columns
    target, case_mix = get_target_class(triage), triage.case_mix
    # An untestable item is missing to the model, but there is no point in asking it again.
    excluded_names = {*triage.observation.form}
    if triage.routing_examination is not triage.examinations[-1]:
        # The answer would go to the latest examination, which is not the one that is estimated.
        excluded_names |= EXAMINATION_FIELDS
    unanswered = (
        question
        for question in ask_next(bundle, columns, target, case_mix)
        if question.name in FIELDS and question.name not in excluded_names
    )
    return ModelAdvice(explain(bundle, columns, target, case_mix), next(unanswered, None))


class ExplanationWorker(QObject):
    """Computes `advice` for the latest `request_advice` call, then emits `ready`.

    `advice` is None while it is pending. The task accesses no widget, so `panel` can be deleted
    at any time.
    """

    ready = Signal()

    def __init__(self, panel: QWidget) -> None:
        super().__init__(panel)
        self._panel = panel
        self.advice: ModelAdvice | None = None
        self._request_key: object = None
        self._runner = TaskRunner(self, poll_interval_ms=_POLL_INTERVAL_MS)

    def request_advice(self, triage: TriageResult, bundle: Bundle | None) -> None:
        """Discard `advice` and recompute it for `triage`, unless its inputs are unchanged.

        If `bundle` is None or no examination is valid, `advice` becomes empty immediately and
        `ready` is not emitted.
        """
        if bundle is None or not triage.routing_examination.valid:
            self._runner.discard_pending_tasks()
            self._request_key, self.advice = None, ModelAdvice()
            return
        request_key = _build_request_key(triage, bundle)
        if request_key == self._request_key:
            return
        self._request_key, self.advice = request_key, None
        # The first task imports its modules, which must not delay the window's first paint.
        delay_ms = _REPAINT_DELAY_MS if self._panel.isVisible() else _STARTUP_DELAY_MS
        task = partial(compute_advice, triage, bundle)
        self._runner.submit_latest(task, self._publish_advice, delay_ms=delay_ms)

    def _publish_advice(self, future: Future[ModelAdvice]) -> None:
        self.advice = future.result()
        self.ready.emit()


def _build_request_key(triage: TriageResult, bundle: Bundle) -> object:
    """Return a key that compares equal for two requests that give the same advice."""
    columns, estimate = triage.routing_examination.observation.columns, triage.estimate
    model_inputs = {
        item.name: columns[item.name].tobytes()
        for item in bundle.manifest.inputs
        if item.name in columns
    }
    withholding = estimate.withheld_reasons, estimate.incomplete_reason
    answered = triage.observation.form.keys(), len(triage.examinations)
    return bundle, triage.case_mix, withholding, model_inputs, answered
