"""Brings code graphs into searches and packs."""
