"""PPO and DQN in Keras, with the network and the training loop that they share."""
