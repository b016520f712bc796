"""The stones and bricks of a wall, as units to count damage in."""
