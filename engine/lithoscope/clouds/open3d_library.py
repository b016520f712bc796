"""Open3D, which takes a second to import and needs libraries of the system."""

from typing import Any

from lithoscope.errors import LithoscopeError


def import_open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise LithoscopeError(
            f"Open3D could not be loaded ({error}). On Debian and Ubuntu it needs the packages "
            "libgl1, libegl1, libgomp1 and libusb-1.0-0."
        ) from error
    open3d.utility.set_verbosity_level(open3d.utility.VerbosityLevel.Error)
    return open3d
