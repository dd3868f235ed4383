"""A simulated recording in the layout of CODE-STAT's TrendData XML.

It follows the layout as the reader understands it, so it is no test of the reader against a device.
"""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from lxml import etree
from lxml.builder import E

from ingest.core.atomic_write import write_atomically
from models.inference.probability import Float64Array
from training.data.simulation.vitals import get_reading_minutes

_XML_TYPE_BY_SIGNAL = {
    "heart_rate": "VitalsHeartRate",
    "spo2": "VitalsSPO2Saturation",
    "resp_rate": "VitalsRespRate",
    "sbp": "VitalsNIBPSystolic",
    "dbp": "VitalsNIBPDiastolic",
    "map": "VitalsNIBPMean",
}


def write_trend_export(
    directory: Path, patient_id: str, end: np.datetime64, readings: Mapping[str, Float64Array]
) -> None:
    """Write `readings` by signal, the last at `end`, to `directory`/ID/ID_TrendData.xml."""
    values = defaultdict(list)
    for signal, series in readings.items():
        for minutes, value in zip(get_reading_minutes(signal), series, strict=True):
            if not np.isnan(value):
                element = E.Value(
                    f"{value:.0f}", DataType="Integer", Type=_XML_TYPE_BY_SIGNAL[signal]
                )
                values[end + np.timedelta64(round(60 * minutes), "s")].append(element)
    report = E.Report(
        E.Device(E.Model("LP15"), E.SerialNumber("SIMULATED")),
        E.Events(
            E.Event(E.AdjustedTime(str(min(values))), Type="PowerOn"),
            *(
                E.Event(E.AdjustedTime(str(time)), E.Values(*values[time]), Type="VitalSigns")
                for time in sorted(values)
            ),
        ),
        Type="TrendData",
        IncidentID=patient_id,
        PatientID=patient_id,
    )
    content = etree.tostring(report, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    write_atomically(directory / patient_id / f"{patient_id}_TrendData.xml", content)
