"""Which objective some weights solve, worked out from the weights and the data alone."""
