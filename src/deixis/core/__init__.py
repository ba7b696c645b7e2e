"""Boxes, images, views and records. Nothing here imports torch."""
