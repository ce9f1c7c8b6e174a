"""The battles that ``game-agents demo`` shows and ``game-agents evaluate`` measures."""

from shared.games import Demo, Evaluation

DEMOS = [Demo("a battle of three against three, in the simulator", "--task battle --team-size 3")]

_ROWS = {
    "classic rules, PPO": "--rules classic",
    "classic rules, greedy": "--rules classic --policy greedy",
    "classic rules, random": "--rules classic --policy random",
    "classic preset, dummy": "--model battle-preset-dummy",
    "classic preset, real opponent": "--model battle-preset-real",
    **{
        f"{size}v{size}, {label}": f"--team-size {size} {flags}"
        for size in (1, 6)
        for label, flags in [
            ("PPO", "--agent ppo"),
            ("DQN", "--agent dqn"),
            ("greedy", "--policy greedy"),
            ("random", "--policy random"),
        ]
    },
}
EVALUATIONS = [
    Evaluation(f"Battle, {label}", f"--task battle {flags} --episodes 10000")
    for label, flags in _ROWS.items()
]
EVALUATIONS += [
    Evaluation(
        f"League, the network alone, {teams} teams, against {opponent}",
        f"--task battle --think 0 {flags} --opponent {opponent} --episodes {episodes}",
    )
    for teams, flags in [("generated", "--team-size 6"), ("full-strength", "--full-strength")]
    for opponent, episodes in [("greedy", 10_000), ("battle-6v6-ppo", 4000)]
]
EVALUATIONS += [
    Evaluation(
        f"League, searching, generated teams, against {opponent}",
        f"--task battle --think-iterations 500 --opponent {opponent} --episodes {episodes}",
    )
    for opponent, episodes in [("greedy", 150), ("battle-6v6-ppo", 150)]
]
