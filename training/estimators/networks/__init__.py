"""Small neural networks, trained with JAX (the `deep` extra) and exported to ONNX."""
