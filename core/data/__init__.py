"""From a file, a frame or arrays to the numeric rows of a split."""
