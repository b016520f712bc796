"""Whatever a user gives as `--model`, as a pack."""

from pathlib import Path

from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import MANIFEST, NETWORK, Pack, read_manifest


def shipped_pack(name: str) -> Path:
    """A wheel holds the packs inside the package; a checkout and the plugin, beside `engine/`."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "models" / name
    return inside if inside.is_dir() else package.parents[1] / "models" / name


def load_pack(model: Path | None = None) -> Pack:
    path = model or shipped_pack("starter")
    if not path.exists():
        raise LithoscopeError(f"The model {path} does not exist. Check the path.")
    if path.name in (MANIFEST, NETWORK) and (path.parent / MANIFEST).is_file():
        path = path.parent
    if (path / MANIFEST).is_file():
        return read_manifest(path)
    if path.is_file() and path.suffix.lower() == ".onnx":
        from lithoscope.packs.deepness import read_deepness_model

        return read_deepness_model(path)
    raise LithoscopeError(
        f"{path} is not a model. Choose a folder that holds {MANIFEST}, or an .onnx file."
    )
