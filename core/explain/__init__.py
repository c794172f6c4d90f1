"""Works out which objective a set of weights solves."""
