"""Many splits and settings, with intervals."""
