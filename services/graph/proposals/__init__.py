"""Proposes a repository's widely used components and repeated patterns as memory."""
