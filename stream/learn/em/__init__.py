"""Fitting tables where not everything was seen, by expectation and maximisation (Dempster, Laird and Rubin, 1977).

`cases` holds what was seen, `elimination` works out what was probably so, `sources` estimates how each source errs, and
`fit` takes turns between those.
"""
