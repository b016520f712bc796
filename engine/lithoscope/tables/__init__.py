"""Tables as people save or type them, and tables for people to open."""
