"""Turns conversations into atoms, scenarios, personas and Skills, in the background."""
