"""A panel or a tree in words that a person can follow without the program.

`lines` walks the steps. A step's decision is put as `cutoffs` where a few will do, and else as
`points` to add up. Each form is checked against the past cases before it is printed.
"""
