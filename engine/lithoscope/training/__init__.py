"""Training and teaching a pack. Everything here needs the `train` extra."""
