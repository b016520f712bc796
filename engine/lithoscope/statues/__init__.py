"""Statues: which carvings are alike, and where two of them correspond."""
