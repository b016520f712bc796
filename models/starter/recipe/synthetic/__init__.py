"""Synthetic damage, and look-alikes that are not damage, drawn on real and drawn walls."""
