"""The triage cascade: its stages, their calibration, prediction intervals and ONNX export."""
