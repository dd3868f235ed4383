"""The internals of `Bundle`: integrity checks, input encoding, ONNX sessions and withholding."""
