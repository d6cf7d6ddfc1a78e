"""The `confvfi` command, one module per subcommand."""
