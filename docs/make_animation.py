"""Make the README's animation: python docs/make_animation.py [FILE].

A scripted doctor sees four patients: she guesses, then over-tests, then finds the middle way.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from PIL import Image

import probing_gym  # noqa: F401

SEED = 29  # Not the default seed of `probing-gym play`, whose patients this would give away.
NEXT_TEST = {"chest pain": "troponin", "belly pain": "ultrasound"}


def film():
    """Each frame, with the milliseconds for which it stands."""
    env = gym.make("SequentialProbing-v0", task="clinic", horizon=4, render_mode="rgb_array")
    game = env.unwrapped.game
    env.reset(seed=SEED)
    frames = [(env.render(), 1200)]

    def order(test):
        obs, *_ = env.step(game.encode(buy=test))
        frames.append((env.render(), 900))
        return game.features[test].describe(game.decode(obs).values)

    def diagnose(*results):
        ill = "raised" in results or "abnormal" in results
        env.step(game.encode(prediction="ill" if ill else "well"))
        frames.append((env.render(), 2000))

    diagnose(order("temperature"))
    diagnose(*map(order, ["white cells", "cholesterol", "troponin", "ultrasound"]))
    for _ in range(2):
        diagnose(order(NEXT_TEST[order("examination")]))
    return frames


def main(path):
    frames, milliseconds = zip(*film(), strict=True)
    # With one palette for all frames, the file stores only what changes.
    strip = Image.fromarray(np.vstack(frames)).quantize(255)
    height, width, _ = frames[0].shape
    tops = range(0, strip.height, height)
    first, *rest = (strip.crop((0, top, width, top + height)) for top in tops)
    first.save(path, save_all=True, append_images=rest, duration=milliseconds, loop=0)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent / "img" / "play.gif")
