"""The two-step and the query games for many sub-environments at once.

This is a second path through the rules, for speed. A property test holds it to the first, step
for step. Arrays have the sub-environments along their last axis, so that NumPy's loops are long.
"""
