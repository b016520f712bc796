"""An image goes through a model tile by tile, on one machine or many, and can stop and go on."""
