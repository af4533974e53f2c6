from tests.support.api import body_of


def refusal(response, status):
    """The message of an error, which must have the promised shape."""
    body = body_of(response, status)
    assert list(body) == ["error"]
    assert list(body["error"]) == ["code", "message"]
    return body["error"]["message"]


def artifact(*parts, task_id="t1"):
    content = {"artifactId": "result", "parts": list(parts)}
    return {"artifactUpdate": {"taskId": task_id, "artifact": content}}
