"""Go-Explore's exploration phase, for a list of buttons that clears a stage.

Ecoffet et al., "First return, then explore", Nature 590 (2021). An archive keeps save states by
cell. The search returns to a promising one by loading it, explores from there, and files what it
visits. The result is a replay, not a policy.
"""
