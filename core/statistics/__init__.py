"""What a statistician checks and reports: separation, collinearity, standard errors."""
