"""The data, the objective, its optimum and the verdicts. Loads no framework, prints nothing."""
