"""A model of what is normal, from history with no labels.

Its numbers are one multivariate t, fitted as for a labelled history with a single state. The abnormal state is the same
distribution, only wider. `normality` fits it and scores held-out rows, `alarms` sets how readily it raises an alarm,
and `fit` puts the model together.
"""
