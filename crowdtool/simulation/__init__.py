"""Rendered crowds with exact labels. `generate.simulate` writes a dataset."""
