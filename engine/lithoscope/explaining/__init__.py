"""Heat maps of what a network goes by."""
