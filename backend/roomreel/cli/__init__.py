"""The `roomreel` command: argument parsing and printing only."""
