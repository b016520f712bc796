"""Labelled pictures: reading them from any label format or a survey, and writing datasets."""
