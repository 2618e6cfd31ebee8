"""A client of TencentDB's routes, with the ids that its SDKs send."""

import httpx

OLD_IDS = {"team_id": "team-k3x9q2m7ab", "agent_id": "agt-p0w8e7r6ty", "user_id": "usr-z1x2c3v4bn"}


class Door:
    def __init__(self, http, key, **ids):
        self.http, self.key, self.ids = http, key, ids

    def using(self, **ids):
        return Door(self.http, self.key, **self.ids | ids)

    def send(self, route, headers=(), /, **body):
        headers = {"authorization": f"Bearer {self.key}", "x-tdai-service-id": "default", **dict(headers)}
        return self.http.post(
            route if route.startswith("/") else f"/v3/{route}", json=self.ids | body, headers=headers
        )

    def __call__(self, route, /, **body):
        answer = self.send(route, **body).json()
        assert answer["code"] == 0, answer
        return answer["data"]

    def code(self, route, /, **body):
        response = self.send(route, **body)
        code = response.json()["code"]
        assert response.status_code == (code if 400 <= code < 600 else 200)
        return code

    def say(self, session, *texts, **fields):
        messages = [{"role": "user", "content": text, **fields} for text in texts]
        return self("conversation/add", session_id=session, messages=messages)["accepted_ids"]

    def said(self, **filters):
        return [each["content"] for each in self("conversation/query", **filters)["messages"]]


def open_door(company, name, **ids):
    http = company.enter_context(httpx.Client(base_url=company.server.url(), trust_env=False, timeout=120))
    return Door(http, company.keys[name], **ids)


def skill_text(name, body="Run the checks.", description="When releasing"):
    return f"---\nname: {name}\ndescription: {description}\n---\n\n{body}\n"
