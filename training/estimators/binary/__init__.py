"""Binary classifiers that encode and select their predictors, and export to ONNX."""
