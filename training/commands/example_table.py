"""Lets a training command take the name of a simulated example in place of TABLE."""

from dataclasses import replace
from pkgutil import resolve_name

from ingest.tables.csv_writer import write_csv
from training.data.public.registry import DATASETS, SimulatedExample
from training.options import TrainingOptions


def resolve_example_table(options: TrainingOptions, *names: str) -> TrainingOptions:
    """Return `options`, pointing to a newly written table if TABLE is an example's name.

    That applies if TABLE is one of `names` and not a file. The table goes in the output directory.
    """
    name = str(options.table_path)
    if name not in names or options.table_path.is_file():
        return options
    example = DATASETS[name]
    assert isinstance(example, SimulatedExample)
    table_path = options.output_directory / f"{name}.csv"
    options.output_directory.mkdir(parents=True, exist_ok=True)
    write_csv(resolve_name(example.simulator)(example.patient_count, options.seed), table_path)
    return replace(options, table_path=table_path)
