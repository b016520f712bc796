"""What changed between surveys of one surface."""
