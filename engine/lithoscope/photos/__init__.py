"""Screening of photos before a survey."""
