"""Added by apexbuild: imports and checks torch, then gives way to the binary of this name."""

import importlib
import importlib.util
import os
import sys

importlib.import_module("@GUARD@")

_binary = os.path.join(os.path.dirname(os.path.dirname(__file__)), "@FILE@")
_spec = importlib.util.spec_from_file_location(__name__, _binary)
assert _spec is not None and _spec.loader is not None
del sys.modules[__name__]
sys.modules[__name__] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
