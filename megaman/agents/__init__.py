"""The algorithms: PPO on scenes, PPO on pixels, and Go-Explore.

Worker processes import ``env_worker``, ``ppo_scenes.worker`` and ``go_explore``, so those stay
clear of torch.
"""

import io
from contextlib import redirect_stderr, suppress

# Stable-Baselines3 imports the old gym if it is installed, which prints a notice of its age.
with redirect_stderr(io.StringIO()), suppress(ImportError):
    import gym  # noqa: F401
