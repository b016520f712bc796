"""The link to the engine: its Python environment, its set-up and its process."""
