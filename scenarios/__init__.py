"""The scenarios that are installed with simrec, as the package simrec.scenarios."""
