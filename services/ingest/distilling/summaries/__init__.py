"""Scenarios and personas, which follow the atoms that they are made of."""
