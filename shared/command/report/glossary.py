"""A line of explanation for each training metric."""

from shared.games import Game

REWARD = "reward/"

COMMON = {
    "score": "The game's own measure of an episode, which no reward shapes. Higher is better.",
    "success": "The share of training episodes that reached the goal.",
    "win_rate": "The share of training games that were won.",
    "return": "The sum of an episode's rewards, which is what the agent learns to raise.",
    "length": "How many decisions an episode lasted.",
    "loss": "The error that each update reduces. Its targets move as the agent learns, so it "
    "need not fall.",
    "epsilon": "The chance of a random action in place of the best one.",
    "exploration": "How much the agent tries actions other than its best.",
    "entropy": "How undecided the policy is. It falls as the policy settles; near 0 it has "
    "stopped exploring.",
    "explained_variance": "How well the value predicts the return: 1 is perfectly, and 0 no better "
    "than a constant.",
    "kl": "How far an update moved the policy. Spikes mean steps that are too large.",
    "clipped": "The share of samples whose change PPO limited.",
    "learning_rate": "The size of the optimizer's steps.",
    "loss/policy": "The policy's objective in an update. It hovers near 0, and does not measure "
    "skill.",
    "loss/value": "The error in the predicted return.",
    "loss/entropy": "The entropy's part in the loss, which keeps the policy exploring.",
    "loss/": "One part of the error that each update reduces.",
    "evaluation/": "Measured in the trial episodes by which training chooses its best model.",
    "ending/": "The share of training episodes that ended this way.",
    REWARD: "What this term added to the reward. Below 0, it is a penalty.",
}


def explain(name: str, game: Game) -> str:
    """The game's line for a metric or else the common one: by name, or else by ``group/``."""
    group, slash, last = name.rpartition("/")
    for lines, key in [
        (game.metrics, name),
        (COMMON, name),
        (game.metrics, group + slash),
        (COMMON, group + slash),
        (game.metrics, last),
        (COMMON, last),
    ]:
        if key in lines:
            return lines[key]
    return "A figure that training logged. Its game gives no explanation."
