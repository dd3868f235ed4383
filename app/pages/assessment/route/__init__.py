"""The Route tab: the map, the position and the ranked hospitals."""
