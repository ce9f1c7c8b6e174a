"""Double DQN's arithmetic, its network and buffer, and that it learns."""

import numpy as np
import pytest

from zork.agents.ddqn import CountBonus, DoubleDQN, Learner, RepeatPenalty
from zork.agents.drrn import State, Texts, Tokenizer, stack_rows
from zork.agents.replay import ReplayBuffer, Transition
from zork.language.actions import Candidates
from zork.settings import DdqnSettings, preset

CANDIDATES = Candidates(("north", "south", "take key"), np.full(3, 1 / 3))
HALL, CAVE = (State(Texts(text, "a key", text), CANDIDATES) for text in ("Hall. Bright.", "Cave"))
SMALL = {"num_envs": 8, "train_frequency": 16, "batch_size": 32, "target_update_interval": 20}


def transition(reward, discount=0.0, state=HALL, command="north"):
    return Transition(state.texts, command, reward, discount, CAVE)


@pytest.fixture
def agent(generator, traced_once):
    return traced_once(generator, DdqnSettings(turns=20, epsilon_decay=0.999, **SMALL))


def assert_converges_on_a_chain_of_two_rooms(agent, updates):
    batch = [transition(0, 0.5), transition(0, command="south"), transition(-1, command="take key")]
    batch += [transition(reward, 0, CAVE, each) for reward, each in enumerate(CANDIDATES.commands)]
    for _ in range(updates):
        agent.update(batch)
    assert np.concatenate(agent.q([HALL, CAVE])) == pytest.approx([1, 0, -1, 0, 1, 2], abs=0.2)


def test_the_online_network_chooses_and_the_target_network_values(agent):
    def q_values(forward):
        states, commands = forward(*agent.q.encode([CAVE.texts], CANDIDATES.commands))
        return np.asarray(commands) @ np.asarray(states)[0]

    *others, kernel, bias = agent.online.get_weights()
    agent.target.set_weights([*others, -2 * kernel, bias])
    online = q_values(agent.q.forward)
    assert q_values(agent.forward_target) == pytest.approx(-2 * online, abs=1e-5)
    assert agent.q([HALL, CAVE])[1] == pytest.approx(online, abs=1e-5)
    td_target = agent.td_targets([transition(3), transition(1, 0.5)])
    assert td_target == pytest.approx([3, 1 + 0.5 * -2 * online.max()], abs=1e-5)


def test_the_default_network_converges(agent):
    assert_converges_on_a_chain_of_two_rooms(agent, 200)


def test_the_classic_network_has_the_write_ups_sizes_and_converges(generator):
    agent = DoubleDQN(generator, preset(DdqnSettings(preset="classic")))
    shapes = [weights.shape for weights in agent.online.get_weights()]
    assert shapes == [(1200, 16), (16, 128), (32, 128), (128,), (32, 8), (8,), (32, 8), (8,)]
    assert agent.q.encode([HALL.texts], ["north"])[0].shape[1] == 50
    assert_converges_on_a_chain_of_two_rooms(agent, 60)


def test_it_learns_to_fetch_the_lantern(agent, interpreter):
    learner = Learner(agent, interpreter)
    while learner.step < 5000:
        learner.iterate()
    env, route = learner.actors[0].env, []
    observation, _ = env.reset(seed=1)
    for _ in range(3):
        state = agent.q.observe(observation)
        route.append(state.candidates.commands[agent.q([state])[0].argmax()])
        observation = env.step(route[-1])[0]
    assert route[:2] == ["north", "east"] and env.score >= 5  # Taking it pays, as does lighting it.


def test_tokens_are_stable_and_in_range(generator):
    tokenizer = Tokenizer(generator.dictionary, 1200)
    ((key, door, zebra),) = stack_rows([tokenizer.row("Key door zebra pie", 3)], 3)
    assert stack_rows([tokenizer.row("key, DOOR", 3)], 3).tolist() == [[0, key, door]]
    rows = tokenizer.sentences("The key. A door key door!", 2)
    assert stack_rows(rows, 2).tolist() == [[0, key], [door, key], [0, door]]
    assert len(generator.dictionary.entries) < zebra < 1200


def test_the_buffer_forgets_the_oldest_and_draws_its_prioritised_share():
    buffer, rng = ReplayBuffer(40, 0.25), np.random.default_rng(0)
    for number in range(50):
        buffer.ordinary.add(transition(-number))
    assert {each.reward for each in buffer.sample(999, rng)} == set(range(-49, -9))
    for _ in range(10):
        buffer.prioritised.add(transition(1))
    assert sum(each.reward > 0 for each in buffer.sample(32, rng)) == 8

    copy = ReplayBuffer(40, 0.25)
    copy.restore(buffer.state(), lambda texts: State(texts, CANDIDATES))
    assert (copy.ordinary.items, copy.ordinary.added) == (buffer.ordinary.items, 50)


def test_repeats_are_penalised_in_their_own_state_only():
    repeats, q_values = RepeatPenalty(0.5), np.array([7.0, -4.0, 3.0])
    repeats.actions(HALL.texts).extend((0, 0, 1))
    assert repeats.apply(HALL.texts, q_values).tolist() == [1, -4.5, 3]
    assert repeats.apply(CAVE.texts, q_values).tolist() == q_values.tolist()
    repeats.discount = 1
    assert repeats.apply(HALL.texts, q_values).tolist() == q_values.tolist()


def test_exploration_prefers_the_untried_and_then_what_worked():
    bonus = CountBonus()
    for _ in range(3):
        bonus.add("Hall", "north", changed=True)
        bonus.add("Hall", "south", changed=False)
    assert bonus("Hall", CANDIDATES) == pytest.approx([1 / 2, 1 / 14, 1])
    assert bonus("Cave", CANDIDATES).tolist() == [1, 1, 1]
