"""Thrifty: buy a feature, a label or a query only while it may pay for itself."""

from probing_baselines.thrifty.agent import Thrifty

__all__ = ["Thrifty"]
