"""This package turns files of every kind into tables of text, and those tables into events.

`layouts` finds the files at a path, `opening` opens one in any format, and `logs` and `tables` interpret its columns.
"""
