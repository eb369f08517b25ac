"""The places that a log can come from: built-in synthetic data, public downloads, or the user's own files."""
