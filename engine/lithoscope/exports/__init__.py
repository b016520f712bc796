"""Surveys for other programs: the building model, the CAD plan and the archive."""
