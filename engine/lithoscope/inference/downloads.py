"""Published weights that are too large to ship: fetched once, and checked at every load."""

import os
from pathlib import Path

from lithoscope import progress
from lithoscope.errors import LithoscopeError
from lithoscope.packs.manifest import Published
from lithoscope.storage import checksum

FOLDER_VARIABLE = "LITHOSCOPE_WEIGHTS"
LONGEST_WAIT_S = 24 * 3600

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


def fetch_weights(weights: Published, purpose: str, way_round: str) -> Path:
    """From the user's folder if one is set, else from Hugging Face's cache.

    An error says what they are for, and `way_round` how to do without them.
    """
    remedy = (
        f"Run once with a network connection, or save https://huggingface.co/{weights.repository}"
        f"/resolve/main/{weights.file} in a folder and name that folder in the environment "
        f"variable {FOLDER_VARIABLE}. {way_round}"
    )
    if folder := os.environ.get(FOLDER_VARIABLE):
        # Every repository calls its file the same, so only the checksum tells them apart.
        for path in sorted(Path(folder).expanduser().rglob("*.safetensors")):
            if path.is_file() and checksum(path) == weights.sha256:
                return path
        raise LithoscopeError(
            f"{FOLDER_VARIABLE} names {folder}, which holds no whole copy of the weights of "
            f"{weights.repository}. {remedy}"
        )
    try:
        path = _cached(weights) or _downloaded(weights, purpose)
    except Exception as error:  # Network, disk and hub errors share no narrower base.
        raise LithoscopeError(
            f"The weights of {weights.repository}, for {purpose}, could not be downloaded "
            f"({type(error).__name__}). {remedy}"
        ) from error
    if checksum(path) != weights.sha256:
        raise LithoscopeError(
            f"{path} is damaged, or is not the file that was expected: its checksum differs. "
            f"Delete {path.resolve()}. {remedy}"
        )
    return path


def weights_at_hand(weights: Published) -> bool:
    """Whether `fetch_weights` would do without the network."""
    return bool(os.environ.get(FOLDER_VARIABLE) or _cached(weights))


def _cached(weights: Published) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(weights.repository, weights.file)
    return Path(found) if isinstance(found, str) else None


def hub_file(repository: str, file: str) -> Path:
    from huggingface_hub import constants, hf_hub_download

    # The hub's client overflows on a timeout of weeks, which is how mirrors say "wait for ever".
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_S)
    # A checksum pins the weights, whichever revision holds them.
    return Path(hf_hub_download(repository, file))  # nosec B615


def _downloaded(weights: Published, purpose: str) -> Path:
    progress.say(
        f"Downloading {weights.repository} ({weights.megabytes} MB) from Hugging Face for "
        f"{purpose}. This happens once."
    )
    return hub_file(weights.repository, weights.file)
