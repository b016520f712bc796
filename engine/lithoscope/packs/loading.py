"""Whatever a user gives as `--model`, as a pack."""

from pathlib import Path

from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import MANIFEST, NETWORK, Pack, read_manifest

DETECTORS = "Export upright boxes from YOLOv5 or later as ONNX, with a batch of one."
SEGMENTERS = (
    "A segmenter takes 1 × 3 × height × width, and gives one output: its scores, before any "
    "argmax, as 1 × channels × height × width. Without Deepness metadata, import it with pack and "
    "name each channel, the background's too. A detector must carry its own or Deepness metadata."
)

# Telling a detector's layout takes as long as a photo does, so a batch does it once.
_last_detector: dict[object, Pack] = {}


def shipped_pack(name: str) -> Path:
    """A wheel holds the packs inside the package; a checkout and the plugin, beside `engine/`."""
    package = Path(__file__).resolve().parents[1]
    inside = package / "models" / name
    return inside if inside.is_dir() else package.parents[1] / "models" / name


def load_pack(model: Path | None = None) -> Pack:
    path = model or shipped_pack("starter")
    if not path.exists() and len(path.parts) == 1:
        named = shipped_pack(path.name.lower())
        path = named if (named / MANIFEST).is_file() else path
    if not path.exists():
        raise LithoscopeError(f"The model {path} does not exist. Check the path.")
    if path.name in (MANIFEST, NETWORK) and (path.parent / MANIFEST).is_file():
        path = path.parent
    if (path / MANIFEST).is_file():
        return read_manifest(path)
    if path.is_file() and path.suffix.lower() == ".onnx":
        status = path.stat()
        key = (path, path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        pack = _last_detector.get(key) or _bare_model(path)
        if pack.task == "detect":
            _last_detector.clear()
            _last_detector[key] = pack
        return pack
    if path.suffix.lower() in (".pt", ".pth", ".py"):
        raise LithoscopeError(
            f"{path} cannot be run as it is. Make a pack of it with pack (in QGIS, Import or "
            "shrink a model)."
        )
    raise LithoscopeError(
        f"{path} is not a model. Choose a folder that holds {MANIFEST}, or an .onnx file."
    )


def _bare_model(path: Path) -> Pack:
    from lithoscope.inference.onnx_runtime import OnnxRuntime
    from lithoscope.packs.deepness import segmenter_pack
    from lithoscope.packs.yolo import detector_pack, is_detector

    runtime = OnnxRuntime(path)
    detects = is_detector(runtime.session.get_modelmeta().custom_metadata_map)
    try:
        return (detector_pack if detects else segmenter_pack)(path, runtime)
    except (ValueError, TypeError, AttributeError) as error:
        kind, needs = ("detector", DETECTORS) if detects else ("model", SEGMENTERS)
        raise LithoscopeError(
            f"{path} is not a {kind} that Lithoscope understands: {error}. {needs}"
        ) from error
