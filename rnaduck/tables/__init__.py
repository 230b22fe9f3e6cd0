"""Readers of the tables that people save: files or data frames in, Arrow and numpy out."""
