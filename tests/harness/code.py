"""Puts small repositories in a code graph, through the public API."""

from textwrap import dedent

from teamlore.v1.asset_pb2 import Access
from teamlore.v1.code_pb2 import Checkout
from teamlore.v1.graph_pb2 import CodeFile, CodeHeader, UploadCodeRequest


def index(client, files, name="shop", branch="main", visibility="", **header):
    """`files` is the whole checkout, as text by path."""
    if visibility:
        header["access"] = Access(visibility=f"VISIBILITY_{visibility.upper()}")
    sent = [CodeFile(path=path, content=dedent(text).lstrip("\n").encode()) for path, text in files.items()]
    request = UploadCodeRequest(header=CodeHeader(name=name, branch=branch, **header), files=sent, done=True)
    return client.graph.UploadCode(iter([request]))


def checkout(repository="shop", branch=""):
    return Checkout(repository=repository, branch=branch)
