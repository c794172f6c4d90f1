"""One file per framework, behind the abstract `Backend`."""
