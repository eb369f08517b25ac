"""Factor models that set out to treat groups of items alike."""
