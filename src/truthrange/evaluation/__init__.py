"""Scores, tournaments and reports."""
