from .experiments.cli.app import main

main()
