"""Tests of a user's own code, apart from whether it converged."""
