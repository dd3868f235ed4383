"""Simulated patients, drawn from published figures. No metric measured on them is accuracy."""
