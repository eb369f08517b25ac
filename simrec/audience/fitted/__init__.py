"""An audience whose tastes are fitted to a log, and whose choices are calibrated to it."""
