"""The papers' segmenters, built by mmsegmentation."""
