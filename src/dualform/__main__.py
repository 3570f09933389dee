"""`python -m dualform` is the `dualform` command."""

from dualform.cli.main import main

if __name__ == "__main__":
    main()
