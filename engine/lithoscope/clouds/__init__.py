"""Point clouds and meshes: reading them, finding neighbours, and telling outside from inside."""
