"""The JavaScript that draws the figures, which comes with the package vl-convert."""

import contextlib
from importlib.metadata import version

import platformdirs

from rnaduck.errors import RnaduckError
from rnaduck.files import written_whole


def vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed. Bundling them takes two seconds, so the result is kept in the user's cache."""
    kept = platformdirs.user_cache_path("rnaduck") / f"vega-{version('vl-convert-python')}.js"
    with contextlib.suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]  # The stub lacks the default.
    with contextlib.suppress(OSError, RnaduckError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        with written_whole(kept) as draft:
            draft.write_text(script, encoding="utf-8")
    return script
