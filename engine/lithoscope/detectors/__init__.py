"""The YOLO detectors in torch: their layers, losses and training. `detection` runs their packs."""
