"""State that earlier releases wrote must open whole. Each `format-N` folder is one release's, made by `write.py`.

The folders are never edited. These tests use only documented interfaces, so that they outlive the code that reads them.
"""
