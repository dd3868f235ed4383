"""The handover formats for the receiving hospital: radio text, QR code, PDF and FHIR."""
