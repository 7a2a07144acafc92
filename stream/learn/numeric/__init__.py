"""A model with numbers in place of bins: a hidden Markov model whose sensors are one multivariate t.

`rows` lays history out in steps. A `Design` says which hidden states and summaries a model has, and `estimation` fits
it. `trial` scores a design on rows that it was not fitted to, `search` tries one design after another, and `assembly`
turns the best into a model's variables, with limits taken from how it did on those rows.
"""
