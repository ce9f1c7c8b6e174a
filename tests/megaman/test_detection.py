"""The detector: its compiled reader, the patches that it learns from, and its errors."""

import numpy as np
import pytest
import torch
from torch.nn import functional

import megaman
from megaman.agents.ppo_scenes.detection import patches, reader
from megaman.agents.ppo_scenes.detection.errors import Errors, accuracy, misread, record
from megaman.agents.ppo_scenes.detection.network import DOWN, OBJECTS, RIGHT, Detector
from megaman.agents.ppo_scenes.detection.patches import PatchBuffer, mine
from megaman.agents.ppo_scenes.detection.reader import SceneReader
from megaman.agents.ppo_scenes.scenes import SCENE
from megaman.agents.ppo_scenes.worker import FrameCollector, section_of
from megaman.backends.cartridge import find_cartridge
from megaman.presets import preset
from megaman.settings import SceneSettings
from megaman.wrappers import FRAME_SHAPE


def collect(cartridge, stage=None, count=8, wait=0):
    settings = preset(SceneSettings(rom="practice"))
    settings.stage, settings.detector.num_envs = stage, count
    collector = FrameCollector(cartridge, settings, range(count))
    collector.reset([1_000_000])
    takes = [collector.step(np.zeros((count, 3), int))[1:] for _ in range(wait + 4)][wait:]
    return [np.concatenate(part, dtype=part[0].dtype) for part in zip(*takes, strict=True)]


@pytest.fixture(scope="module")
def shown(practice):
    """Frames, and their true scenes."""
    return collect(practice)


@pytest.fixture(scope="module")
def detector():
    torch.manual_seed(0)
    detector = Detector(3).eval()
    for norm in detector.layers[1::3]:
        for tensor in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
            tensor.data.uniform_(0.1, 1)
    return detector


@torch.no_grad()
def in_torch(detector, frames):
    """Each cell's outputs, by plain convolutions over the whole frame."""
    features = (torch.as_tensor(frames) / 64 - 1.5).permute(0, 3, 1, 2)
    for index, padding in enumerate((1, 1, 1, 0)):
        features = detector.layers[3 * index : 3 * index + 3](
            functional.pad(features, [padding] * 4)
        )
    return detector.cells(features.permute(0, 2, 3, 1)).numpy()


def test_the_reader_agrees_with_torch_whatever_it_has_read_before(detector, shown):
    noise = np.random.default_rng(0).integers(256, size=(12, *FRAME_SHAPE), dtype=np.uint8)
    frames = np.concatenate([shown[0][:4], noise, shown[0][:4]])
    assert len(noise) * 4 * DOWN * RIGHT > reader.CAPACITY  # So its tables are emptied on the way.
    _, cells = SceneReader(detector).read_all(frames)
    assert np.allclose(cells, in_torch(detector, frames), atol=1e-4)
    assert np.array_equal(cells[:4], cells[-4:])
    with pytest.raises(ValueError, match="not a colour observation"):
        SceneReader(detector).read(frames[0, :50])


def test_a_patch_gives_what_the_whole_frame_does_even_at_its_edges(detector, shown, monkeypatch):
    monkeypatch.setattr(patches, "PATCHES_A_FRAME", DOWN * RIGHT - 1)
    frames, scenes = (each[:1] for each in shown)
    cells = in_torch(detector, frames)
    found = mine(frames, scenes, scenes, cells, np.random.default_rng(0))
    with torch.no_grad():
        outputs = detector.cells(detector(*map(torch.as_tensor, found[:2]))).numpy()
    for own, (row, column) in zip(outputs, found.centres, strict=True):
        assert np.allclose(own, cells[0, row - 1 : row + 2, column - 1 : column + 2], atol=1e-4)
    row, column = scenes["y"][0] // 8, scenes["x"][0] // 8
    (own,) = np.flatnonzero((found.centres == (row, column)).all(1))
    shift = [scenes[axis][0] % 8 - 3.5 for axis in "xy"]
    assert found.details[own, 1, 1, 0].tolist() == [*shift, scenes["facing"] + 1, scenes["sprite"]]


def test_mining_finds_what_was_not_there(shown):
    frames, scenes = shown
    seen, cells = megaman.load("yard-stage").reader.read_all(frames)
    cells[:, 5, 20, OBJECTS] = 9
    found = mine(frames, scenes, seen, cells, np.random.default_rng(0))
    assert (found.centres == (5, 20)).all(1).sum() > len(frames) / 2


def test_the_buffer_keeps_the_latest_patches_through_a_checkpoint(monkeypatch):
    monkeypatch.setattr(patches, "BUFFER_SIZE", 4)
    buffer, copy = PatchBuffer(), PatchBuffer()
    buffer.add(patches.Patches(*[np.arange(3)] * 6))
    buffer.add(patches.Patches(*[np.arange(3, 6)] * 6))
    copy.restore(buffer.state())
    copy.add(patches.Patches(*[np.array([6])] * 6))
    assert set(copy.sample(99, np.random.default_rng(0)).pixels) == {3, 4, 5, 6}


def test_a_full_buffer_from_a_release_with_a_smaller_one_gives_no_blank_patches(monkeypatch):
    monkeypatch.setattr(patches, "BUFFER_SIZE", 8)
    buffer = PatchBuffer()
    buffer.restore({"arrays": [np.arange(1, 5)] * 6, "added": 1000})
    buffer.add(patches.Patches(*[np.array([5])] * 6))
    assert set(buffer.sample(99, np.random.default_rng(0)).pixels) == {1, 2, 3, 4, 5}


@pytest.mark.parametrize("starts", [1, 5, 100])
@pytest.mark.parametrize("count", [1, 7, 32])
def test_every_start_is_in_some_consoles_section(starts, count):
    sections = [section_of([*range(starts)], index, count) for index in range(count)]
    assert all(sections) and set().union(*sections) == set(range(starts))
    assert sections.count([starts - 1]) >= count // 8


def test_each_console_keeps_to_its_section_whichever_worker_has_it(practice, monkeypatch):
    monkeypatch.setattr("megaman.agents.ppo_scenes.worker.EPISODE_STEPS", 1)
    settings = preset(SceneSettings(rom="practice"))
    first, last = (FrameCollector(practice, settings, range(at, at + 1)) for at in (0, 31))
    healths = set()
    for collector, screen in ((first, 0), (last, last.envs[0].distances.collision.boss_screen)):
        collector.reset([1_000_000])
        for _ in range(10):
            collector.step(np.zeros((1, 3), int))
            state = collector.envs[0].console.state()
            assert state.screen == screen
            healths.add(state.health)
    assert len(healths) > 4


def scene(x, sprite, facing, offset, *objects):
    scenes = np.zeros(1, SCENE)
    scenes[["x", "y", "sprite", "facing", "offset"]] = x, 100, sprite, facing, offset
    scenes["count"], scenes["objects"][0, : len(objects)] = len(objects), [*objects]
    return scenes


def summary(scenes):
    (own,) = scenes
    return *own.item()[:5], own["objects"][: own["count"]].tolist()


def test_training_makes_the_errors_that_the_detector_made():
    errors, true = Errors.none(), scene(50, 1, 1, 3, (80, 90, 300), (200, 40, 301))
    record(errors, scene(52, 2, -1, 4, (81, 88, 305), (10, 100, 7)), true)
    other = scene(150, 1, 1, 3, (20, 20, 301), (30, 30, 300), (60, 60, 302))
    misread(other[0], errors, 1)
    assert summary(other) == (152, 100, 2, -1, 4, [(31, 28, 305), (60, 60, 302), (110, 100, 7)])


def test_errors_come_at_their_rate_and_a_still_picture_gets_the_same_one():
    errors, true = Errors.none(), scene(50, 1, 1, 3, (80, 90, 300))
    for index in range(32):
        record(errors, true if index % 4 else scene(50, 1, 1, 3, (0, 0, 1)), true)

    def missed(x, salt):
        (own,) = scene(50, 1, 1, 3, (x, 90, 300))
        misread(own, errors, salt)
        return 300 not in own["objects"]["sprite"][: own["count"]]

    assert np.mean([missed(x, 5) for x in range(240)]) == pytest.approx(0.25, abs=0.08)
    assert np.mean([missed(80, salt) for salt in range(1, 400)]) == pytest.approx(0.25, abs=0.08)
    assert all(missed(x, 9) == missed(x, 9) for x in range(40))


@pytest.mark.parametrize(
    "name", ["yard", pytest.param("cut", marks=pytest.mark.real_game("megaman.nes"))]
)
def test_the_shipped_detector_reads_what_memory_holds(name):
    # By then his shots have left the picture. The practice stage's detector ignores them.
    frames, scenes = collect(find_cartridge(None), name, 32, wait=16)
    seen = megaman.load(f"{name}-stage").reader.read_all(frames)[0]
    right, wrong = accuracy(seen, scenes), accuracy(seen[::-1], scenes)
    del right["sprite"]  # Standing and blinking are two.
    assert right.pop("offset") > 0.6  # To the pixel, from frames of half the size.
    assert min(right.values()) > 0.85 and wrong["player"] < 0.3


def test_of_two_who_look_alike_the_other_is_an_object():
    cells = np.full((DOWN * RIGHT, 2), -6, np.float32)
    left, right, speck = 10 * RIGHT + 4, 10 * RIGHT + 20, 3 * RIGHT
    cells[left], cells[left + 1], cells[right], cells[speck] = (
        (0.4, 0.3),
        (0, 1),
        (0, -0.2),
        (-6, 2),
    )
    assert reader._likeliest(cells[:, 0]) == (left, right)
    assert reader._likely_objects(cells, left, right).tolist() == [speck, right]
    assert reader._likely_objects(cells, left, -1).tolist() == [speck, left + 1, left]


def test_he_is_the_one_who_faces_as_his_buttons_say_or_else_the_nearer():
    near, far = scenes = np.zeros(2, SCENE)
    scenes["x"], scenes["facing"] = (50, 150), (-1, 1)
    assert reader._surprise(near, (48, 0, 0)) < reader._surprise(far, (48, 0, 0))
    assert reader._surprise(far, (48, 0, 1)) < reader._surprise(near, (48, 0, 1))
