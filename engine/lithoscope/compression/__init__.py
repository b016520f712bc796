"""Smaller and faster packs, from their ONNX graphs alone."""
