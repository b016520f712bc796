"""A font with Chinese, Japanese and Korean, which a machine may not have."""

from pathlib import Path


def cjk_font() -> Path:
    import noto_cjk_sans_otc

    return next(Path(noto_cjk_sans_otc.__file__).parent.rglob("*.[ot]tc"))
