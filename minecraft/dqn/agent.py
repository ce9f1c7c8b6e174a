"""The agent: a network that plays, and Q-learning to improve it."""

import copy

import numpy as np
import torch

from minecraft.dqn.mirrors import mirrors
from minecraft.dqn.network import assign_weights, build_network, read_weights
from minecraft.dqn.replay import Batch
from minecraft.settings import MinecraftSettings
from minecraft.world.physics import Action
from shared.checkpoints import Tree, check_weights


class Rater:
    """Rates the actions. It is all that playing needs."""

    def __init__(self, settings: MinecraftSettings, device: str = "cpu") -> None:
        self.device = device
        self.network = build_network(settings).to(device).requires_grad_(False)
        self.mirrors = mirrors(*settings.sight.shape[1:])[: None if settings.dqn.mirror else 1]

    def glance(self, observations: np.ndarray) -> np.ndarray:
        """Each observation's Q-values, from one pass through the network."""
        return self.network(torch.from_numpy(observations).to(self.device)).cpu().numpy()

    def rate(self, observations: np.ndarray) -> np.ndarray:
        """Each observation's Q-values, as their mean over the mirrors."""
        ratings = []
        for frames in torch.from_numpy(observations).to(self.device).split(16):
            seen = self.network(torch.cat([mirror.frames(frames) for mirror in self.mirrors]))
            views = zip(self.mirrors, seen.split(len(frames)), strict=True)
            ratings.append(torch.stack([q[:, mirror.actions()] for mirror, q in views]).mean(0))
        return torch.cat(ratings).cpu().numpy()

    def model(self) -> Tree:
        """The weights, at half precision. Those of a diverged network become infinite."""
        with np.errstate(over="ignore"):
            return {"weights": [array.astype(np.float16) for array in read_weights(self.network)]}

    def load_model(self, model: Tree) -> None:
        """Take the weights of a ``model``."""
        assign_weights(self.network, model["weights"])


class Agent:
    """The learning network, and the target network that follows it.

    The target is a running mean of the learner and so the steadier of the two. It is the one
    that is tried, kept and played.
    """

    def __init__(self, settings: MinecraftSettings, device: str = "cpu") -> None:
        torch.manual_seed(settings.seed)
        self.dqn, self.device = settings.dqn, device
        self.target = Rater(settings, device)
        self.network = copy.deepcopy(self.target.network).requires_grad_(True)
        self.optimizer = torch.optim.Adam(self.network.parameters(), self.dqn.rate, fused=True)

    def exploration(self, step: int) -> float:
        """The share of random actions."""
        return float(
            np.interp(step, (0, self.dqn.exploration_steps), (1, self.dqn.final_exploration))
        )

    @torch.no_grad()
    def act(
        self, observations: np.ndarray, step: int, generator: np.random.Generator
    ) -> np.ndarray:
        """The best action in each world or, now and then, a random one."""
        ratings = self.network(torch.from_numpy(observations).to(self.device))
        explore = generator.random(len(ratings)) < self.exploration(step)
        random = generator.integers(len(Action), size=len(ratings))
        return np.where(explore, random, ratings.argmax(dim=1).cpu().numpy())

    @torch.no_grad()
    def targets(
        self, rewards: torch.Tensor, ends: torch.Tensor, following: torch.Tensor
    ) -> torch.Tensor:
        """A step's reward, plus the discounted worth of the best action after it."""
        future = self.target.network(following).amax(dim=1)
        return rewards + self.dqn.discount * future * ~ends

    def learn(self, batch: Batch, step: int, generator: np.random.Generator) -> float:
        """Make one update, and return its loss."""
        frames, actions, rewards, ends = (torch.from_numpy(part).to(self.device) for part in batch)
        mirror = self.target.mirrors[generator.integers(len(self.target.mirrors))]
        frames, actions = mirror.frames(frames), actions.new_tensor(mirror.actions())[actions]

        wanted = self.targets(rewards, ends, frames[:, 1:])
        rated = self.network(frames[:, :-1]).gather(1, actions[:, None]).squeeze(1)
        loss = torch.nn.functional.smooth_l1_loss(rated, wanted)

        fall = (self.dqn.final_rate / self.dqn.rate) ** min(step / self.dqn.rate_steps, 1)
        self.optimizer.param_groups[0]["lr"] = self.dqn.rate * fall
        loss.backward()
        if self.dqn.clip:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.dqn.clip)
        self.optimizer.step()
        self.optimizer.zero_grad()
        pairs = zip(self.target.network.parameters(), self.network.parameters(), strict=True)
        for slow, quick in pairs:
            slow.lerp_(quick.detach(), self.dqn.target_rate)
        return loss.item()

    def load_model(self, model: Tree) -> None:
        """Start both networks from a model."""
        self.target.load_model(model)
        assign_weights(self.network, model["weights"])

    def state(self) -> Tree:
        """Both networks and the optimizer's moments."""
        moments = self.optimizer.state_dict()["state"].values()
        return {
            "network": read_weights(self.network),
            "target": read_weights(self.target.network),
            "adam": [{name: part.cpu().numpy() for name, part in of.items()} for of in moments],
        }

    def restore(self, state: Tree) -> None:
        """Go on from a ``state``."""
        assign_weights(self.network, state.pop("network"))
        assign_weights(self.target.network, state.pop("target"))
        shapes = [weights.shape for weights in self.network.parameters()]
        for name in ("exp_avg", "exp_avg_sq") if state["adam"] else ():
            check_weights([of[name] for of in state["adam"]], shapes)
        moments = {
            index: {name: torch.from_numpy(part) for name, part in of.items()}
            for index, of in enumerate(state["adam"])
        }
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
