"""Stroke scales and clinical signs, computed from examinations that may be incomplete."""
