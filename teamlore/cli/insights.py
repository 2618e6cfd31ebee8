"""The insights command."""

import click

COMMANDS: list[click.Command] = []
