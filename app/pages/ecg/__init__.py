"""The ECG page: the live case's 12-lead ECGs on standard paper."""
