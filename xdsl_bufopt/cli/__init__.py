"""The `xdsl-bufopt` command: `main` has the parser, and each subcommand has a file."""
