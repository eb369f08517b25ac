"""The functions that Python programs import from `simrec`. The command line is a thin layer over them."""
