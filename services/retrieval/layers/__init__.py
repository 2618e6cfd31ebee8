"""How turns, the atoms that stand for them, scenarios and personas share an answer."""
