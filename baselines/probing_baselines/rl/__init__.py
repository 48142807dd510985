"""Stable-Baselines3's algorithms as agents. Importing this package does not import torch."""

from probing_baselines.rl.agents import DQN, PPO, MaskablePPO, RecurrentPPO, SB3Agent

__all__ = ["DQN", "PPO", "MaskablePPO", "RecurrentPPO", "SB3Agent"]
