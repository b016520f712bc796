"""Tells the building from the sky, windows and street around it."""


def describe_left_out(left_out_px: dict[str, int], seen_px: int) -> str:
    whole = seen_px + sum(left_out_px.values())
    shares = ", ".join(f"{kind} {pixels / whole:.1%}" for kind, pixels in left_out_px.items())
    return f"Left out, as the layer left_out shows: {shares}"
