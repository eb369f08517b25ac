"""What simrec offers to Python programs, under the name `simrec`. The command line is a thin layer over it."""
