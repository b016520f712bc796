"""Photos: their files, and their screening before a survey."""
