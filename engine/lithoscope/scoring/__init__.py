"""Scores of found damage against a reference. Counts add up, so scores pool over pictures."""
