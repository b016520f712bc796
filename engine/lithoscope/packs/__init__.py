"""Model packs: what a model looks for, and how its pixels go in and come out."""
