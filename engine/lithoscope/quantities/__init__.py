"""How much damage each unit has, how bad it is, and what its repair costs."""
