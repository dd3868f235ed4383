"""Evaluation of an existing bundle on labelled patients, and its recalibration to them."""
