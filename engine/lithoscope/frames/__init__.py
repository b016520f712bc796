"""Where a flat drawing stands in the site's 3D system."""
