from unittest import mock

import pytest

from minecraft.env import DropVectorEnv


@pytest.fixture
def recorder(monkeypatch):
    """Takes the frames of a recording, and encodes none."""
    monkeypatch.setattr("shared.window.Recorder", stub := mock.MagicMock())
    return stub.return_value.__enter__.return_value


@pytest.fixture
def started():
    """``started(settings, course, seed)`` is a batch of one fall, at its top."""

    def start(settings, course=None, seed=0):
        envs = DropVectorEnv(settings=settings, autoreset_mode="Disabled")
        envs.reset(seed=seed, options={"courses": [course]})
        return envs

    return start
