"""The built-in models for traces. A new one is a file here and a line in MODELS."""

import importlib
import importlib.util
import sys
from pathlib import Path

from ..calls import InputError, show
from ..model import Model, UserModel

MODELS = {
    "latest-wins": "chat:LatestWins",
    "first-commit-wins": "chat:FirstCommitWins",
    "serial": "chat:Serial",
    "cas-register": "register:CasRegister",
    "kv": "kv:KeyValue",
    "queue": "fifo:Queue",
    "set": "members:Set",
}


def load_model(name: str) -> Model:
    """A built-in model, and never anything else: names may come from untrusted files."""
    if name not in MODELS:
        raise InputError(f"no model is named {show(name)}: use {', '.join(MODELS)} or FILE.py:Name")
    module, _, attribute = MODELS[name].partition(":")
    model: Model = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)()
    return model


def load_model_option(option: str) -> Model:
    """What `--model` names: a built-in model, or FILE.py:Name, which runs that file."""
    file, _, name = option.rpartition(":")
    spec = importlib.util.spec_from_file_location("latchwork_user_model", file)
    if not file or not spec or not spec.loader:
        return load_model(option.lower())
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(Path(file).absolute().parent))
    try:
        spec.loader.exec_module(module)
        model = getattr(module, name)
        model = model() if isinstance(model, type) else model
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot load the model {option}: {error}") from error
    return UserModel(model)
