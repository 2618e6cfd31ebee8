"""The three model protocols, as thin adapters under one view of a conversation."""

from teamlore.services.gateway.proxy.protocols.adapter import Protocol, Reply
from teamlore.services.gateway.proxy.protocols.chat import Chat
from teamlore.services.gateway.proxy.protocols.conversation import Conversation, Unreadable
from teamlore.services.gateway.proxy.protocols.messages import Messages
from teamlore.services.gateway.proxy.protocols.replies import ReplyReader
from teamlore.services.gateway.proxy.protocols.responses import Responses

MESSAGES, CHAT, RESPONSES = Messages(), Chat(), Responses()

__all__ = [
    "CHAT",
    "MESSAGES",
    "RESPONSES",
    "Conversation",
    "Protocol",
    "Reply",
    "ReplyReader",
    "Unreadable",
]
