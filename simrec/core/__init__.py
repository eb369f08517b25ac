"""The base of every other layer: settings, errors, plug-ins, random streams, array types and compiled loops."""
