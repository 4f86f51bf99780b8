"""The subcommands. Each imports what it needs itself, so that `--help` answers at once."""
