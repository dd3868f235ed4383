"""The parts of a ZOLL X Series JSON case that are decoded."""

from typing import Annotated, Any

import msgspec

_NO_SAMPLES = msgspec.Raw(b"[]")


class _Node(msgspec.Struct, rename="pascal", gc=False, frozen=True):
    """Only declared fields are built; the decoder skips the rest of the file."""


class RecordHeader(_Node, frozen=True):
    """A record's wall-clock time and millisecond uptime counter."""

    dev_date_time: str
    msec_time: Annotated[int, msgspec.Meta(ge=0, le=1 << 40)] = 0


class _Value(_Node, frozen=True):
    text: float | str | None = msgspec.field(name="#text", default=None)
    unit: str = msgspec.field(name="@UnitsVal", default="")
    unit_code: int | str | None = msgspec.field(name="@Units", default=None)


class _TrendData(_Node, frozen=True):
    val: _Value = _Value()
    data_state: str | None = None
    data_status: int | None = None


class TrendParameter(_Node, frozen=True):
    """One signal's value and validity in a trend report."""

    trend_data: _TrendData = _TrendData()
    chan_state: int | str = 0
    is_suspect: bool | int | str | None = None


class CuffTrend(_Node, frozen=True):
    """The last cuff reading, which every trend report repeats."""

    sys: TrendParameter = TrendParameter()
    dia: TrendParameter = TrendParameter()
    map: TrendParameter = TrendParameter()
    time: str | int = 0  # A number until the first reading.
    chan_state: int | str = 0
    is_suspect: bool | int | str | None = None


class Trend(_Node, frozen=True):
    """The signals of one trend report."""

    hr: TrendParameter = TrendParameter()
    spo2: TrendParameter = TrendParameter()
    etco2: TrendParameter = TrendParameter()
    resp: TrendParameter = TrendParameter()
    nibp: CuffTrend = CuffTrend()


class TrendReport(_Node, frozen=True):
    """The vitals at one time."""

    std_hdr: RecordHeader
    trend: Trend


class WaveFrame(_Node, frozen=True):
    """A few samples of one channel. `sample_time` is in microseconds."""

    sample_time: Annotated[float, msgspec.Meta(ge=100, le=1_000_000)]
    wave_type_var: str = ""
    wave_type: int | str = ""
    unpacked_samples: msgspec.Raw = _NO_SAMPLES


class _Wave(_Node, frozen=True):
    wave_rec: WaveFrame


class WaveRecord(_Node, frozen=True):
    """The frames of all channels at one time."""

    std_hdr: RecordHeader
    waveform: list[_Wave] | _Wave = []


class TwelveLeadRecord(_Node, frozen=True):
    """A 12-lead's samples, in counts, and its automatic analysis."""

    std_hdr: RecordHeader
    sample_rate: Annotated[float, msgspec.Meta(ge=1, le=10_000)] = 500
    lead_data: dict[str, msgspec.Raw] = {}
    analysis_result: dict[str, Any] = {}


class IdentityRecord(_Node, frozen=True):
    """A record that names the case or the device."""

    std_hdr: RecordHeader | None = None
    unique_case_id: str = ""
    device_serial_number: str = ""


class CaseRecord(_Node, frozen=True):
    """One record of a case. At most one field is set."""

    trend_rpt: TrendReport | None = None
    contin_wave_rec: msgspec.Raw = msgspec.Raw()
    ecg12_lead_rec: TwelveLeadRecord | None = None
    new_case: IdentityRecord | None = None
    device_configuration: IdentityRecord | None = None


class _Case(_Node, frozen=True):
    full_disclosure_record: list[CaseRecord]


class _Cases(_Node, frozen=True):
    full_disclosure: list[_Case] = []
    report12_lead: list[CaseRecord] = []


class ZollExport(_Node, frozen=True):
    """The root of the document."""

    zoll: _Cases = msgspec.field(name="ZOLL")
