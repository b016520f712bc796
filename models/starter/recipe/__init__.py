"""How the starter pack is made."""
