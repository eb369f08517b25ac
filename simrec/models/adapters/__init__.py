"""Models from outside simrec, behind its own interface."""
