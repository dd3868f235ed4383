"""Estimators with scikit-learn's `fit` and `predict_proba`, and their ONNX export."""
