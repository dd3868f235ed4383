"""Read the handover's formats back with independent libraries."""

import io
import json

import numpy as np
import zxingcpp
from pypdf import PdfReader
from PySide6.QtGui import QImage

from app.handover.fhir import build_fhir_bundle


def decode_qr_code(image):
    image = image.convertToFormat(QImage.Format.Format_Grayscale8)
    pixels = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return zxingcpp.read_barcode(pixels.copy()).text


def build_fhir_resources(handover):
    return [entry["resource"] for entry in json.loads(build_fhir_bundle(handover))["entry"]]


def filter_by_code(resources, code):
    return [
        resource
        for resource in resources
        if code
        in [coding_entry["code"] for coding_entry in resource.get("code", {}).get("coding", [])]
    ]


def extract_pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in PdfReader(io.BytesIO(content)).pages]


def extract_pdf_text(content):
    return " ".join(extract_pdf_pages(content))
