"""PPO, on minibatches that are drawn by the size of their advantage.

Both of PPO's gradients grow with a step's advantage, and most steps have little. Drawing by it, and
weighting to undo the bias, gives the same gradient from fewer steps. See Katharopoulos and Fleuret,
"Not All Samples Are Created Equal" (2018), and Schulman et al., "Proximal Policy Optimization
Algorithms" (2017).
"""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import explained_variance

from megaman.agents import sb3
from megaman.agents.ppo_scenes.actor_critic import ActorCritic
from megaman.agents.soap import SOAP

EVEN_SHARE = 0.25
"""Of the draws, which ignore the advantage. Entropy and the teacher's hints count at every step."""
DEMONSTRATION_WEIGHT = 4.0
"""Of a route's step in the imitation loss, where a hint of the teacher's has 1."""
LOSSES = ("loss/policy", "loss/value", "loss/entropy", "loss/imitation")


def draw_steps(advantages: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """As many draws as there are steps, by systematic sampling, and their importance weights."""
    sizes = abs(advantages).astype(float) + 1e-8
    expected = EVEN_SHARE + (1 - EVEN_SHARE) * sizes / sizes.mean()
    drawn = np.searchsorted(expected.cumsum()[:-1], np.arange(len(sizes)) + rng.random())
    rng.shuffle(drawn)
    return drawn, (1 / expected[drawn]).astype(np.float32)


class PrioritisedPPO(sb3.PPO):
    """It keeps Stable-Baselines3's policy, rollout buffer and advantages, without its loops."""

    policy: ActorCritic
    envs: sb3.PoolVecEnv
    imitation_coef = 0.0
    """The weight of the imitation loss: the cross-entropy with the teacher's hints."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.optimizer = SOAP(self.policy, eps=1e-5)

    @torch.inference_mode()
    def play_rollout(self, seed: int) -> list[sb3.Metrics]:
        """Fill the rollout buffer. Returns what is logged of the episodes that ended."""
        torch.manual_seed(seed)
        buffer, envs, device = self.sb3.rollout_buffer, self.envs, self.policy.device
        episodes, places, lasts = [], [], []
        ended = np.zeros(envs.num_envs, bool)
        for step in range(self.settings.rollout_steps):
            buffer.observations[step], buffer.episode_starts[step] = envs.observations, ended
            decided = self.policy(torch.as_tensor(envs.observations, device=device))
            actions, values, log_probs = (each.cpu().numpy() for each in decided)
            buffer.actions[step], buffer.log_probs[step] = actions, log_probs
            buffer.values[step] = values[:, 0]
            _, buffer.rewards[step], ended, infos = envs.step(actions)
            for index in np.flatnonzero(ended):
                episodes.append(sb3.episode_metrics(infos[index]))
                if infos[index]["TimeLimit.truncated"]:
                    places.append(step * envs.num_envs + int(index))
                    lasts.append(infos[index]["terminal_observation"])
        # An episode that was only cut short is paid the value of where it had got to.
        observations = torch.as_tensor(np.vstack([envs.observations, *lasts]), device=device)
        following, cut_short = self.policy.rate(observations)[1].tensor_split([envs.num_envs])
        buffer.rewards.flat[places] += self.settings.gamma * cut_short[:, 0].cpu().numpy()
        buffer.compute_returns_and_advantage(following, ended)
        return episodes

    def train_on_draws(self, demonstrations: np.ndarray, rng: np.random.Generator) -> sb3.Metrics:
        """One epoch. The demonstrations are features with hints, and are shared out over it."""
        settings, buffer, policy = self.settings, self.sb3.rollout_buffer, self.policy
        advantages = (buffer.advantages - buffer.advantages.mean()) / (
            buffer.advantages.std() + 1e-8
        )
        arrays = buffer.observations, buffer.actions, buffer.log_probs, buffer.returns, advantages
        rollout = [torch.as_tensor(each, device=policy.device).flatten(0, 1) for each in arrays]
        drawn, weights = (
            torch.as_tensor(each, device=policy.device).split(settings.batch_size)
            for each in draw_steps(advantages.ravel(), rng)
        )
        shown = torch.as_tensor(demonstrations, device=policy.device).tensor_split(len(drawn))
        figures = [
            self._step(own / len(own), rows, *(each.index_select(0, batch) for each in rollout))
            for batch, own, rows in zip(drawn, weights, shown, strict=True)
        ]
        means = torch.stack(figures).mean(0).tolist()
        metrics = dict(zip((*LOSSES, "update/kl", "update/clipped"), means, strict=True))
        explained = explained_variance(buffer.values.ravel(), buffer.returns.ravel())
        if not np.isnan(explained):  # Equal returns leave none to explain.
            metrics["update/explained_variance"] = explained
        return metrics | {"learning_rate/policy": self.learning_rate}

    def _step(
        self,
        weights: torch.Tensor,
        demonstrations: torch.Tensor,
        observations: torch.Tensor,
        actions: torch.Tensor,
        old_log_probs: torch.Tensor,
        returns: torch.Tensor,
        advantages: torch.Tensor,
    ) -> torch.Tensor:
        """One gradient step. Returns its losses, its KL divergence and its share clipped."""
        settings, policy, clip = self.settings, self.policy, self.settings.clip_range
        logs, values = policy.rate(torch.cat([observations, demonstrations]))
        (logs, shown), values = logs.tensor_split([len(weights)]), values[: len(weights)]
        log_ratio = policy.log_probabilities(logs, actions) - old_log_probs
        ratio, hints = log_ratio.exp(), observations[:, -logs.shape[1] :]
        terms = [
            -torch.min(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip)),
            (values[:, 0] - returns).square(),
            (logs.exp() * logs).sum(1),
            -(hints * logs).sum(1),
        ]
        losses = torch.stack(terms) @ weights
        cross_entropy = -(demonstrations[:, -logs.shape[1] :] * shown).sum() / len(weights)
        losses = losses + losses.new_tensor([0, 0, 0, DEMONSTRATION_WEIGHT]) * cross_entropy
        coefs = losses.new_tensor([1, settings.vf_coef, self.sb3.ent_coef, self.imitation_coef])
        self.optimizer.minimise(losses @ coefs, self.learning_rate, settings.max_grad_norm)
        with torch.no_grad():
            change = torch.stack([ratio - 1 - log_ratio, (abs(ratio - 1) > clip).float()])
            return torch.cat([losses, change @ weights])
