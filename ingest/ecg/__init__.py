"""ECG analysis: beat detection, signal quality and the rhythm irregularity score."""
