"""Where a log comes from: built-in synthetic data, public downloads, or the user's own files."""
