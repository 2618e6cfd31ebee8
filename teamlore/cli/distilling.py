"""The distill commands."""

import click

COMMANDS: list[click.Command] = []
