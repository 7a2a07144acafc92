"""Fitting a model to history, with labels or without, and scoring one against it."""
