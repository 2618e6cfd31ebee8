"""A live conversation as the proxy shows it to SessionService."""

import copy
import hashlib
import secrets

from teamlore.v1 import session_pb2 as pb
from teamlore.v1.asset_pb2 import Access
from teamlore.v1.binding_pb2 import BindAssetRequest, Target

RETRY = "Payment webhooks are retried five times with exponential backoff."
ABOUT_RETRY = "how often are payment webhooks retried?"
DEPLOY = "The storefront is deployed on Thursdays after the smoke tests."
ABOUT_DEPLOY = "when is the storefront deployed?"
RULE = "Never force-push to a release branch."


def shared(client, text, **options):
    asset_id = client.remember(text, visibility=Access(visibility="VISIBILITY_TEAM"), **options).id
    client.wait_until_searchable()
    return asset_id


def bound(admin, text=RULE, **options):
    """As a rule of the admin's team."""
    asset_id = shared(admin, text, **options)
    admin.bindings.BindAsset(BindAssetRequest(id=asset_id, target=Target(kind="TARGET_KIND_TEAM")))
    return asset_id


class Chat:
    """`session` "" sends none. `new` is what the last request was given at its own place."""

    def __init__(self, client, session=None, **situation):
        self.client, self.situation = client, situation
        self.session = secrets.token_hex(8) if session is None else session
        self.anchors, self.link = [], ""

    def send(self, prompt="", output="", **fields):
        """A request that gets no answer, so that sending it again is a retry."""
        self.anchor = _hash(self.link, prompt, output)
        request = pb.PrepareTurnRequest(
            session=self.session,
            situation=self.situation,
            anchors=self.anchors,
            anchor=self.anchor,
            link="" if self.session else self.link,
            prompt=prompt,
            tool_outputs=[output] if output else [],
            **fields,
        )
        self.reply = self.client.sessions.PrepareTurn(request)
        self.new = "".join(each.text for each in self.reply.injections if each.anchor == self.anchor)
        return self.reply

    def say(self, prompt="", output="", answer="Done."):
        self.send(prompt, output)
        self.anchors = [*self.anchors, self.anchor]
        self.link = _hash(self.anchor, answer)
        if not self.session:
            link = pb.LinkAnswerRequest(
                conversation=self.reply.conversation, anchor=self.anchor, link=self.link
            )
            self.client.sessions.LinkAnswer(link)
        return self.new

    def tool(self, output="3 files listed"):
        return self.say(output=output)

    def replay(self):
        request = pb.PrepareTurnRequest(session=self.session, situation=self.situation, anchors=self.anchors)
        self.reply = self.client.sessions.PrepareTurn(request)
        return self.reply

    @property
    def shown(self):
        """All the memory in the last request."""
        return "\n".join(each.text for each in self.reply.injections)

    def update(self, **changes):
        session = self.session or self.reply.session
        return self.client.sessions.UpdateSession(pb.UpdateSessionRequest(session=session, **changes))

    def but(self, **changes):
        """The same history, through another client or under another id."""
        other = copy.copy(self)
        vars(other).update(changes)
        return other


def _hash(*parts):
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
