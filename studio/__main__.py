"""`python -m studio` is the `studio` command."""

from studio.cli.main import main

if __name__ == "__main__":
    main()
