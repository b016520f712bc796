"""The torch networks behind a pack: definitions, ONNX export and loading."""
