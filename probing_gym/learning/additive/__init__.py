"""A predictor that can be read and saved: a sum of curves of single results, and of products.

`bases` makes each feature's curves, `terms` keeps those for which the rows give evidence, and
`predictor` fits a `model` of them for any subset of the features. `tails` and `robust` see to
extreme values, in the features and in the labels.
"""
