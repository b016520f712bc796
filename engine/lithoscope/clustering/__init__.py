"""Weak labels: a wall divided into clusters of like colour."""
