"""This lets `python -m simrec` run the command line."""

from simrec.cli import app

if __name__ == "__main__":
    app(prog_name="simrec")
