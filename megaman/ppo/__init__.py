"""Pixel policies, trained with MaskablePPO."""

import os
import sys
import tempfile
import types

# stable-baselines3 imports TensorBoard, which imports TensorFlow (5 s, 500 MB) wherever that is
# installed, unless this module exists.
sys.modules.setdefault("tensorboard.compat.notf", types.ModuleType("tensorboard.compat.notf"))
# It also imports the old gym wherever that is installed, which then prints a notice of its age.
sys.modules.setdefault("gym_notices", types.ModuleType("gym_notices"))
# Any torch optimizer makes this folder, which would be left empty among the temporary files.
os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", tempfile.gettempdir())
