"""Readers of single images and their labels, as their authors distribute them."""
