"""A program for the environment of onnx2tf, whose pins rule out Foveal's own.

Python runs this folder, so its modules import each other by their bare names.
"""
