"""Results as pages, charts and saved runs."""
