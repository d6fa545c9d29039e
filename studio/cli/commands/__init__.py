"""The commands' arguments and help. Each imports its handler only when called, to keep `--help` quick."""
