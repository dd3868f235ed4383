from dataclasses import dataclass

import numpy as np
import pytest

from training.jobs import JobRunner, open_job_runner

CALLS = []


def compute_square(number):
    CALLS.append(number)
    if number == 3 and CALLS.count(3) == 1:
        raise KeyboardInterrupt
    return number**2


def run_square_jobs(directory, numbers):
    with open_job_runner(directory, process_count=1, scheduler=None) as runner:
        return runner.map(
            "Squares", compute_square, [(number,) for number in numbers], result_type=int
        )


def test_an_interrupted_run_resumes_and_reuses_nothing_for_other_arguments(tmp_path, caplog):
    caplog.set_level("INFO")
    with pytest.raises(KeyboardInterrupt):
        run_square_jobs(tmp_path, [1, 2, 3, 4])
    assert run_square_jobs(tmp_path, [1, 5, 3, 4]) == [1, 25, 9, 16]
    assert CALLS == [1, 2, 3, 5, 3, 4]
    assert "resuming, 1 of 4 done" in caplog.text
    assert not list(tmp_path.iterdir())


@dataclass
class JobArgument:
    _values: np.ndarray


def compute_total(argument):
    return float(argument._values.sum())


def test_one_changed_array_element_changes_the_journal_key(tmp_path):
    runner, values = JobRunner(journal_directory=tmp_path), np.zeros(10_000)
    assert runner.map("Totals", compute_total, [(JobArgument(values),)], result_type=float) == [0]
    values[5_000] = 1
    assert runner.map("Totals", compute_total, [(JobArgument(values),)], result_type=float) == [1]
