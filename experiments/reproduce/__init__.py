"""The two tutorials, rerun and checked against what they published."""
