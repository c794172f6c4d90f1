"""What users run: the commands, their workers and their output."""
