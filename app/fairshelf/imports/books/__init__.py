"""Importing a catalogue."""
