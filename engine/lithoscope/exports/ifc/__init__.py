"""Damage in a building model."""
