"""Simulated libraries, with known tastes and biases."""
