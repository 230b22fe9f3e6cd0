"""A model's file: JSON, plain or gzipped, with a classifier for each kind of evidence."""

import functools
import gzip
import json
import zlib
from pathlib import Path

from rnaduck.errors import RnaduckError
from rnaduck.udfs.spurious.classifier import Classifier
from rnaduck.udfs.spurious.features import EVIDENCE

FORMAT = "rnaduck spurious loci 1"
DEFAULT_MODEL = Path(__file__).with_name("default_model.json.gz")


def read_model(path: Path | None) -> dict[str, Classifier]:
    if path is None:
        return _default()
    try:
        text = path.read_bytes()
        data = json.loads(gzip.decompress(text) if text.startswith(b"\x1f\x8b") else text)
        if data["format"] != FORMAT:
            raise ValueError(f"its format is '{data['format']}'")
        model = {kind: Classifier.from_data(data["classifiers"][kind]) for kind in EVIDENCE}
        if unknown := [name for kind, names in EVIDENCE.items() for name in model[kind].features if name not in names]:
            raise ValueError(f"there is no feature '{unknown[0]}'")
    except OSError as error:
        raise RnaduckError(f"Cannot read the model {path}: {error.strerror or error}.") from None
    except (ValueError, KeyError, TypeError, AttributeError, EOFError, zlib.error) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise RnaduckError(f"{path} is not a model that `rnaduck train` wrote: {cause}.") from None
    return model


@functools.cache
def _default() -> dict[str, Classifier]:
    return read_model(DEFAULT_MODEL)
