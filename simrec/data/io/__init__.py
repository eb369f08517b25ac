"""Turning files of every kind into tables of text, and those into events."""
