"""The distiller that asks a model."""
