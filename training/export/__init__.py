"""Export of fitted models: ONNX conversion, the parity check, prototypes and the bundle file."""
