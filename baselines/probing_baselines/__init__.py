"""The agents that ship with probing-gym: the papers', the references, ours and RL."""
