"""Simulated libraries, whose readers have known preferences and biases."""
