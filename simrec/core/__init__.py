"""What every other layer stands on: settings, errors, random streams, array types, compilation."""
