"""Progress bars, on standard error and only on a terminal."""

from typing import NoReturn

from tqdm import tqdm


def progress_bar(description: str, total: int | None, *, unit: str, show: bool) -> "tqdm[NoReturn]":
    return tqdm(
        desc=description,
        total=total,
        unit=unit,
        unit_scale=True,
        leave=False,
        delay=0.5,
        disable=None if show else True,
    )
