"""Readers of single-image benchmarks, as their authors distribute them."""
